package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/synod/synod/e2e/internal/harness"
)

func count(t *testing.T, client *clientv3.Client, prefix string) int64 {
	t.Helper()
	r, err := client.Get(harness.Context(t), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	harness.Check(t, err)
	return r.Count
}

func renewFor(t *testing.T, client *clientv3.Client, lease clientv3.LeaseID, d time.Duration) {
	t.Helper()
	for start := time.Now(); time.Since(start) < d; time.Sleep(100 * time.Millisecond) {
		_, err := client.KeepAliveOnce(harness.Context(t), lease)
		harness.Check(t, err)
	}
}

func TestALeaderThatWakesEndsNoLiveLeaseAndRenewsNoDeadOne(t *testing.T) {
	t.Parallel()
	const ttl = 5
	c := harness.StartSynod(t, harness.Options{})
	old := c.Leader()
	atOld, elsewhere := c.Client(old), c.Client(c.Others(old)...)
	live, dead := harness.Leased(t, atOld, "live", ttl), harness.Leased(t, atOld, "dead", 1000)
	old.Pause()
	renewFor(t, elsewhere, live, (ttl+1)*time.Second)
	_, err := elsewhere.Revoke(harness.Context(t), dead)
	harness.Check(t, err)

	late := make(chan *clientv3.LeaseKeepAliveResponse)
	go func() {
		r, _ := atOld.KeepAliveOnce(harness.Context(t), dead)
		late <- r
	}()
	renewFor(t, elsewhere, live, 200*time.Millisecond)
	old.Resume()
	renewFor(t, elsewhere, live, 3*time.Second)
	if r := <-late; r == nil || r.TTL > 0 {
		t.Errorf("the renewal of a revoked lease got %v", r)
	}
	if count(t, atOld, "live") != 1 {
		t.Error("a lease ended while it was being renewed")
	}
}

// Each upheaval comes more often than the TTL, and goes on until the lease has ended.
func TestNoUpheavalKeepsALeaseAlive(t *testing.T) {
	t.Parallel()
	for name, upheaval := range map[string]func(*testing.T, *harness.Cluster){
		"handovers": func(t *testing.T, c *harness.Cluster) {
			leader := c.Leader()
			heir, err := c.Others(leader)[0].Status(harness.Context(t))
			harness.Check(t, err)
			_, _ = c.Client(leader).MoveLeader(harness.Context(t), heir.Header.MemberId) // an election may come between
		},
		"leaders killed": func(_ *testing.T, c *harness.Cluster) { c.Leader().Kill(); c.Start() },
		"all killed":     func(_ *testing.T, c *harness.Cluster) { c.Kill(); c.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const ttl = 5
			c := harness.StartSynod(t, harness.Options{})
			client, granted := c.Client(), time.Now()
			harness.Leased(t, client, "key", ttl)
			upheavals, next := 0, time.Now()
			harness.Eventually(t, "the lease ended", func() bool {
				if time.Now().After(next) {
					upheaval(t, c)
					upheavals, next = upheavals+1, time.Now().Add(1500*time.Millisecond)
				}
				return count(t, client, "key") == 0
			})
			lasted := time.Since(granted)
			if t.Logf("a lease of %d s lasted %v, through %d upheavals", ttl, lasted, upheavals); lasted < ttl*time.Second {
				t.Error("it ended early")
			}
		})
	}
}

func TestOtherTrafficGoesOnWhileMuchExpires(t *testing.T) {
	const leases, keys = 2000, 20_000
	c := harness.StartSynod(t, harness.Options{})
	client, ctx := c.Client(), harness.Context(t)
	large := harness.Leased(t, client, "lapsing/", 10)
	for i := 0; i < keys; i += 100 {
		var puts []clientv3.Op
		for j := range 100 {
			puts = append(puts, clientv3.OpPut(fmt.Sprint("lapsing/", i+j), "", clientv3.WithLease(large)))
		}
		_, err := client.Txn(ctx).Then(puts...).Commit()
		harness.Check(t, err)
	}
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			for range leases / 50 {
				if _, err := client.Grant(ctx, 3); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	kept := harness.Leased(t, client, "kept", 5)
	harness.Eventually(t, "only the renewed lease was left", func() bool {
		_, err := client.Put(ctx, "kept", "", clientv3.WithLease(kept))
		harness.Check(t, err)
		renewFor(t, client, kept, time.Millisecond)
		left, err := client.Leases(ctx)
		harness.Check(t, err)
		return len(left.Leases) == 1
	})
	if n := count(t, client, "lapsing/"); n > 0 {
		t.Errorf("%d keys outlived their lease", n)
	}
}
