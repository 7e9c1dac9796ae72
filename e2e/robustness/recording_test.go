package robustness

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/tests/v3/robustness/client"
	"go.etcd.io/etcd/tests/v3/robustness/identity"
	"go.etcd.io/etcd/tests/v3/robustness/model"
	"go.etcd.io/etcd/tests/v3/robustness/report"
	"go.etcd.io/etcd/tests/v3/robustness/traffic"
	"go.etcd.io/etcd/tests/v3/robustness/validate"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"
	"golang.org/x/time/rate"

	"github.com/synod/synod/e2e/internal/harness"
)

func init() {
	// Each write of unknown outcome widens the model's search, so none should come of a busy machine.
	traffic.RequestTimeout = 2 * time.Second
}

// A recording is what the suite's clients have asked and been told.
type recording struct {
	*testing.T
	cluster *harness.Cluster
	clients *client.ClientSet
	// changes has a transaction for each revision from 2 on. The suite reads
	// these from etcd's log files. Here they are read from a watch.
	changes []model.EtcdRequest
}

func record(t *testing.T, c *harness.Cluster) *recording {
	r := &recording{T: t, cluster: c, clients: client.NewSet(identity.NewIDProvider(), time.Now())}
	t.Cleanup(r.clients.Close)
	harness.Check(t, traffic.CheckEmptyDatabaseAtStart(harness.Context(t), zap.NewNop(), c.Endpoints(), r.clients))
	return r
}

func (r *recording) client(m *harness.Member) *client.RecordingClient {
	c, err := r.clients.NewClient([]string{m.Endpoint})
	harness.Check(r, err)
	return c
}

// start runs the suite's readers, writers and watchers.
func (r *recording) start(kind traffic.Traffic, endpoints []string) (stop func()) {
	var running sync.WaitGroup
	finish, limiter := make(chan struct{}), rate.NewLimiter(400, 100)
	stop = sync.OnceFunc(func() {
		close(finish)
		running.Wait()
	})
	r.Cleanup(stop)
	keys, objects := traffic.NewKeyStore(10, "key"), traffic.NewKubernetesStorage()
	harness.Check(r, traffic.SimulateKeyValueTraffic(r.Context(), &running, &traffic.KeyValueMedium, endpoints, r.clients, kind, traffic.RunTrafficLoopParam{
		QPSLimiter: limiter, KeyStore: keys, Storage: objects, Finish: finish,
		IDs: r.clients.IdentityProvider(), LeaseIDStorage: identity.NewLeaseIDStorage(),
		NonUniqueRequestConcurrencyLimiter: traffic.NewConcurrencyLimiter(traffic.KeyValueMedium.MaxNonUniqueRequestConcurrency),
	}))
	harness.Check(r, traffic.SimulateWatchTraffic(r.Context(), &running, &traffic.WatchDefault, endpoints, r.clients, kind, traffic.RunWatchLoopParam{
		QPSLimiter: limiter, KeyStore: keys, Storage: objects, Finish: finish, Config: traffic.WatchDefault, Logger: zap.NewNop(),
	}))
	return stop
}

func (r *recording) revision() int64 { return int64(len(r.changes)) + 1 }

// follow waits until the store has reached a revision, and takes down the changes up to it.
func (r *recording) follow(m *harness.Member, until int64) {
	c := r.cluster.Client(m)
	defer c.Close()
	for response := range c.Watch(harness.Context(r), "", clientv3.WithPrefix(), clientv3.WithRev(r.revision()+1)) {
		harness.Check(r, response.Err())
		for _, e := range response.Events {
			if e.Kv.ModRevision > r.revision() {
				r.changes = append(r.changes, model.EtcdRequest{Type: model.Txn, Txn: new(model.TxnRequest)})
			}
			key, txn := string(e.Kv.Key), r.changes[len(r.changes)-1].Txn
			op := model.EtcdOperation{Type: model.DeleteOperation, Delete: model.DeleteOptions{Key: key}}
			if e.Type == mvccpb.PUT {
				op = model.EtcdOperation{Type: model.PutOperation, Put: model.PutOptions{Key: key, Value: model.ToValueOrHash(string(e.Kv.Value))}}
			}
			txn.OperationsOnSuccess = append(txn.OperationsOnSuccess, op)
		}
		if r.revision() >= until {
			return
		}
	}
	r.Fatalf("the store has reached revision %d, and not %d", r.revision(), until)
}

// progress waits for more writes, and then compacts close behind them, where the watchers start.
func (r *recording) progress() {
	leader := r.cluster.Leader()
	now, err := leader.Status(harness.Context(r))
	harness.Check(r, err)
	r.follow(leader, now.Header.Revision+40)
	c := r.client(leader)
	defer c.Close()
	_, _ = c.Compact(harness.Context(r), r.revision()-30) // the outcome is recorded, and judged with the rest
}

// end writes once more, since the model needs a last call that succeeded.
func (r *recording) end() []report.ClientReport {
	leader := r.cluster.Leader()
	last, err := r.client(leader).Put(harness.Context(r), "last", "")
	harness.Check(r, err)
	r.follow(leader, last.Header.Revision)
	return r.clients.Reports()
}

func (r *recording) validate(reports []report.ClientReport, changes []model.EtcdRequest) validate.RobustnessResult {
	log := zaptest.NewLogger(r, zaptest.Level(zap.ErrorLevel))
	return validate.ValidateAndReturnVisualize(log, validate.Config{}, reports, changes, harness.Patience)
}

// judgeCalls does not give the suite the changes, which it would take for the very requests.
func (r *recording) judgeCalls(reports []report.ClientReport) error {
	return r.validate(r.narrow(reports), nil).Error()
}

// judgeWatches leaves out all calls but the first, which found the store empty.
// The suite would take the changes for the very requests of those calls.
func (r *recording) judgeWatches(reports []report.ClientReport) error {
	reports = slices.Clone(reports)
	for i := range reports[1:] {
		reports[i+1].KeyValue = nil
	}
	return r.validate(reports, r.changes).Error()
}

// judgeOldReads holds each read at a past revision against the model's state at that revision.
func (r *recording) judgeOldReads(reports []report.ClientReport) error {
	replay := model.NewReplay(r.changes)
	for _, c := range reports {
		for _, op := range c.KeyValue {
			request, got := op.Input.(model.EtcdRequest), op.Output.(model.MaybeEtcdResponse)
			if got.Range == nil || request.Range.Revision == 0 {
				continue
			}
			state, err := replay.StateForRevision(request.Range.Revision)
			if err != nil {
				return err
			}
			if _, want := state.Step(request); !reflect.DeepEqual(got.Range, want.Range) {
				return fmt.Errorf("the read %+v got %+v, not %+v", request.Range, got.Range, want.Range)
			}
		}
	}
	return nil
}
