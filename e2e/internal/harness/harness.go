// Package harness ties a testbed to a test: errors fail it, logs are shown if
// it fails, and no process outlives it.
package harness

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/synod/synod/e2e/testbed"
)

// Patience bounds every wait. It is long, so that a loaded machine fails no test.
const Patience = time.Minute

// Under nohup, or in a script's background, these are ignored, and the programs under test would inherit that.
func init() {
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

// Context ends with the test, or when Patience runs out.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Check ends the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain until %s", Patience, what)
		}
	}
}

// Client returns etcd's stock client. It differs from the default only in
// being silent, and quick to reconnect to a member that has returned.
func Client(t testing.TB, endpoints ...string) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: endpoints,
		Logger:    zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1, MaxDelay: 50 * time.Millisecond},
			MinConnectTimeout: Patience,
		})},
	})
	Check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// Ports reserves a run of free ports for the length of the test.
func Ports(t testing.TB) *testbed.Ports {
	t.Helper()
	ports, err := testbed.ReservePorts()
	Check(t, err)
	t.Cleanup(ports.Release)
	return ports
}

// Leased puts a key under a new lease.
func Leased(t testing.TB, client *clientv3.Client, key string, seconds int64) clientv3.LeaseID {
	t.Helper()
	lease, err := client.Grant(Context(t), seconds)
	Check(t, err)
	_, err = client.Put(Context(t), key, "", clientv3.WithLease(lease.ID))
	Check(t, err)
	return lease.ID
}
