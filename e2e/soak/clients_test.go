package soak

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/metadata"

	"github.com/synod/synod/client"
	"github.com/synod/synod/e2e/internal/harness"
	"github.com/synod/synod/e2e/internal/history"
	"github.com/synod/synod/fence"
	"github.com/synod/synod/internal/kv"
)

// A watcher follows every key for the whole run, and requires every revision in order.
type watcher struct {
	seen    atomic.Int64
	mu      sync.Mutex
	changes []history.Change
}

func startWatcher(t *testing.T, c *clientv3.Client) *watcher {
	w, done := new(watcher), make(chan struct{})
	w.seen.Store(1)
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for r := range c.Watch(t.Context(), "", clientv3.WithPrefix(), clientv3.WithRev(2)) {
			w.mu.Lock()
			last := w.seen.Load()
			for i, e := range r.Events {
				if revision := e.Kv.ModRevision; revision != last+1 && (revision != last || i == 0) {
					t.Errorf("the watch gave revision %d after %d", revision, last)
				}
				if last = e.Kv.ModRevision; strings.HasPrefix(string(e.Kv.Key), history.Prefix) {
					w.changes = append(w.changes, history.Change{Revision: last, Key: string(e.Kv.Key), Value: strings.TrimSpace(string(e.Kv.Value))})
				}
			}
			w.seen.Store(last)
			w.mu.Unlock()
		}
		if t.Context().Err() == nil {
			t.Error("the watch has ended")
		}
	}()
	return w
}

// take returns the load's changes after one revision and up to another, and forgets all so far.
func (w *watcher) take(t *testing.T, after, through int64) []history.Change {
	harness.Eventually(t, "the watch caught up", func() bool { return w.seen.Load() >= through })
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := slices.DeleteFunc(w.changes, func(c history.Change) bool { return c.Revision <= after || c.Revision > through })
	w.changes = nil
	return changes
}

// holders take turns at one lock. Each raises a count under its token, and writes to a fenced file.
type holders struct {
	t    *testing.T
	file string
	mu   sync.Mutex
	// tokens has the token under which each count was reached.
	tokens map[int]client.Token
}

func startHolders(t *testing.T, c *client.Client) *holders {
	h := &holders{t: t, file: filepath.Join(t.TempDir(), "fenced"), tokens: map[int]client.Token{}}
	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	for range 3 {
		all.Go(func() {
			for t.Context().Err() == nil {
				if lock, err := c.Lock(t.Context(), "lock", 3*time.Second); err == nil {
					h.hold(t.Context(), c, lock)
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	return h
}

func (h *holders) hold(ctx context.Context, c *client.Client, lock *client.Lock) {
	defer func() { _ = lock.Unlock(ctx) }() // if that fails, the lease ends
	entry, err := c.Get(ctx, "count")
	if err != nil {
		return
	}
	var count int
	var last client.Token
	_, _ = fmt.Sscan(string(entry.Value), &count, &last) // empty at first
	if _, err := lock.Txn(ctx, client.Txn{Then: []client.Op{client.Put("count", fmt.Appendf(nil, "%d %d", count+1, lock.Token()))}}); err != nil {
		return
	}
	h.mu.Lock()
	if other, twice := h.tokens[count+1]; twice || last >= lock.Token() {
		h.t.Errorf("token %d followed %d to the count %d, which token %d had reached", lock.Token(), last, count+1, other)
	}
	h.tokens[count+1] = lock.Token()
	h.mu.Unlock()
	err = fence.WriteFile(ctx, h.file, lock.Token(), nil, 0o600)
	if errors.Is(err, fence.ErrStale) && lock.Context().Err() == nil {
		h.t.Errorf("token %d is stale, and its holder has not been told", lock.Token())
	}
}

func (h *holders) turns() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.tokens)
}

// fillReceipts uses as many idempotency keys as a member remembers. The load would
// take most of a run to do so, and the members would grow all that time.
func fillReceipts(t *testing.T, c *clientv3.Client) {
	var callers errgroup.Group
	callers.SetLimit(256)
	for range kv.DefaultLimits().IdempotencyKeys {
		callers.Go(func() error {
			_, err := c.Delete(metadata.AppendToOutgoingContext(t.Context(), "idempotency-key", rand.Text()), "nothing")
			return err
		})
	}
	harness.Check(t, callers.Wait())
}

func exists(t *testing.T, c *clientv3.Client, key string) bool {
	r, err := c.Get(harness.Context(t), key)
	harness.Check(t, err)
	return r.Count == 1
}
