package soak

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/synod/synod/client"
	"github.com/synod/synod/e2e/internal/harness"
	"github.com/synod/synod/e2e/internal/history"
	"github.com/synod/synod/e2e/testbed"
	"github.com/synod/synod/engine"
	"github.com/synod/synod/engine/pbft"
	"github.com/synod/synod/engine/raft"
)

var length = flag.Duration("soak", 0, "how long each test goes on, at the least")

func TestMain(m *testing.M) { harness.Isolate(m, testbed.Synod) }

func TestRaft(t *testing.T) {
	s := newSite(t, "raft", "paxos")
	soak(s, raft.Protocol(), s.endpoints, nil)
}

func TestByzantineEnginesThroughAGateway(t *testing.T) {
	s := newSite(t, "pbft", "mysticeti", "tendermint", "bullshark", "hotstuff")
	const gateway = "127.0.0.1:23790"
	p := harness.Background(t, harness.Synod(t), "gateway", "--cluster", filepath.Join(s.dir, "cluster.toml"), "--listen", gateway)
	harness.AwaitOutput(t, p, "serving clients")
	soak(s, pbft.Protocol(), func() []string { return []string{gateway} }, []string{gateway})
}

// A run is a site, and the clients that stay with it from round to round.
type run struct {
	*site
	// doors are the endpoints that clients use.
	doors   func() []string
	stock   *clientv3.Client
	watcher *watcher
	holders *holders
	calls   int
}

func soak(s *site, first engine.Protocol, doors func() []string, gateways []string) {
	t := s.t
	own, err := client.Open(client.Config{ClusterFile: filepath.Join(s.dir, "cluster.toml"), Engine: first, EpochsFile: filepath.Join(s.dir, "client.epochs")})
	harness.Check(t, err)
	t.Cleanup(own.Close)
	r := &run{site: s, doors: doors, stock: harness.Client(t, doors()...)}
	if *length > 0 {
		fillReceipts(t, r.stock)
	}
	r.holders = startHolders(t, own)
	r.watcher = startWatcher(t, r.stock)
	_, err = r.stock.KeepAlive(t.Context(), harness.Leased(t, r.stock, "kept", 60))
	harness.Check(t, err)

	sizes, rounds := map[string][]size{}, 0
	for began := time.Now(); !t.Failed() && (rounds < len(faults) || time.Since(began) < *length); rounds++ {
		f, victims := faults[rounds%len(faults)], s.members
		if f.restarts {
			victims = victims[1:]
		}
		victim := victims[rand.IntN(len(victims))]
		t.Logf("%4.0f s, %s: %s at %s", time.Since(began).Seconds(), s.engines[0], f.name, victim.Name)
		r.round(f, victim)
		for _, endpoint := range append(gateways, s.members[0].Endpoint) {
			sizes[endpoint] = append(sizes[endpoint], measure(t, endpoint))
		}
	}
	t.Logf("%d faults, %d calls checked, %d revisions watched, %d turns at the lock", rounds, r.calls, r.watcher.seen.Load(), r.holders.turns())
	for endpoint, series := range sizes {
		requireFlat(t, endpoint, series)
	}
}

// round runs a load across one fault, and checks all that the clients were told.
func (r *run) round(f fault, victim *host) {
	t := r.t
	_, err := r.stock.Delete(harness.Context(t), history.Prefix, clientv3.WithPrefix())
	harness.Check(t, err)
	harness.Leased(t, r.stock, "abandoned", 2)
	var clients []clientv3.KV
	for _, door := range r.doors() {
		c := harness.Client(t, door)
		defer c.Close()
		clients = append(clients, c)
	}
	load, err := history.Start(t.Context(), clients, 8/len(clients), 200)
	harness.Check(t, err)
	progress := func() {
		writes, turns := load.Writes(), r.holders.turns()
		harness.Eventually(t, "writes and the lock went on", func() bool { return load.Writes() > writes+50 && r.holders.turns() > turns })
	}
	progress()
	f.strike(r.site, victim, func() {
		time.Sleep(1500*time.Millisecond + rand.N(1+min(*length, 6*time.Second)))
		progress()
	})
	r.awaitAll()
	progress()
	r.stock.SetEndpoints(r.doors()...)
	r.judge(load.Stop())

	harness.Eventually(t, "the abandoned lease ended", func() bool { return !exists(t, r.stock, "abandoned") })
	if !exists(t, r.stock, "kept") {
		t.Error("a lease has ended although it was renewed")
	}
}

func (r *run) judge(h history.History) {
	t := r.t
	final, err := r.stock.Get(harness.Context(t), history.Prefix, clientv3.WithPrefix())
	harness.Check(t, err)
	revision := final.Header.Revision
	changes := r.watcher.take(t, h.Base, revision)
	h, counted := h.Alone(changes)
	harness.Check(t, h.Complete(counted))
	harness.Check(t, h.Linearizable(counted))
	r.calls += len(h.Ops)

	// Each member holds what the watcher was shown.
	for _, m := range r.members {
		c := harness.Client(t, m.Endpoint)
		held, err := c.Get(harness.Context(t), history.Prefix, clientv3.WithPrefix(), clientv3.WithRev(revision))
		harness.Check(t, err)
		if fmt.Sprint(held.Kvs) != fmt.Sprint(final.Kvs) {
			t.Errorf("%s differs at revision %d", m.Name, revision)
		}
		theirs, err := history.Changes(harness.Context(t), c, h.Base, changes[len(changes)-1].Revision)
		if harness.Check(t, err); !slices.Equal(theirs, changes) {
			t.Errorf("%s has another history up to revision %d", m.Name, revision)
		}
		harness.Check(t, c.Close())
	}
	_, err = r.stock.Compact(harness.Context(t), revision)
	harness.Check(t, err)
}

// A size is what a process takes between two rounds.
type size struct{ goroutines, mebibytes float64 }

func measure(t *testing.T, endpoint string) size {
	response, err := http.Get("http://" + endpoint + "/metrics")
	harness.Check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	metric := func(name string) (value float64) {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		_, err := fmt.Sscan(rest, &value)
		harness.Check(t, err)
		return value
	}
	return size{metric("go_goroutines"), metric("process_resident_memory_bytes") / (1 << 20)}
}

// requireFlat holds the last third of a run against the middle one. The first is for warming up.
func requireFlat(t *testing.T, endpoint string, series []size) {
	var peaks [3]size
	for i, s := range series {
		peak := &peaks[3*i/len(series)]
		*peak = size{max(peak.goroutines, s.goroutines), max(peak.mebibytes, s.mebibytes)}
	}
	t.Logf("the most goroutines and MiB at %s, in each third of the run: %.0f", endpoint, peaks)
	if *length > 0 && (peaks[2].goroutines > peaks[1].goroutines+10 || peaks[2].mebibytes > 1.2*peaks[1].mebibytes) {
		t.Errorf("%s has grown", endpoint)
	}
}
