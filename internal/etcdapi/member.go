package etcdapi

import (
	"context"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/synod/synod"
	"github.com/synod/synod/internal/kv"
)

// A Member is the Backend of a store that a node in this process keeps.
type Member struct {
	*synod.Node
	store *kv.Store
	timer *kv.LeaseTimer
	scans *line
}

var _ Backend = (*Member)(nil)

// NewMember takes a node and the store that is its state machine.
func NewMember(node *synod.Node, store *kv.Store) *Member {
	born := time.Now()
	clock := func() time.Duration { return time.Since(born) }
	return &Member{Node: node, store: store, scans: newScanLine(), timer: store.NewLeaseTimer(node.Cluster().Self.ID, clock)}
}

// TimeLeases counts down the leases and votes to end them, until ctx ends.
// Every member must run it, whether or not it has clients.
func (m *Member) TimeLeases(ctx context.Context) {
	var proposing sync.WaitGroup
	defer proposing.Wait()
	outcome := make(chan error, 1)
	for {
		command, wait := m.timer.Step(m.Status().Leader != 0)
		if command != nil {
			proposing.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, m.timer.Patience())
				defer cancel()
				_, err := m.Propose(ctx, command)
				outcome <- err
			})
		}
		select {
		case <-ctx.Done():
			return
		case err := <-outcome:
			m.timer.Done(err == nil)
		case <-time.After(wait):
		}
	}
}

// Barrier waits until the store holds all that had been answered anywhere.
func (m *Member) Barrier(ctx context.Context) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return m.Read(ctx, nil)
}

// as returns the store under the call's credentials.
func (m *Member) as(ctx context.Context) *kv.Store { return m.store.As(CredentialsOf(ctx)) }

// catchUp passes a barrier, unless the call may do without one. It may not if
// its token is unknown here, since that may have been issued a moment ago.
func (m *Member) catchUp(ctx context.Context, serializable bool) error {
	if serializable && (m.as(ctx).Permit(kv.Anyone) == nil || m.Status().Leader == 0) {
		return nil
	}
	return m.Barrier(ctx)
}

// Permit implements [Reader].
func (m *Member) Permit(ctx context.Context, rank kv.Rank) error {
	if err := m.as(ctx).Permit(rank); err == nil || m.Status().Leader == 0 {
		return err
	}
	if err := m.Barrier(ctx); err != nil {
		return err
	}
	return m.as(ctx).Permit(rank)
}

// Password implements [Reader].
func (m *Member) Password(ctx context.Context, user string) (kv.Password, error) {
	if err := m.Barrier(ctx); err != nil {
		return kv.Password{}, err
	}
	return m.store.Password(user)
}

// Range implements [Reader].
func (m *Member) Range(ctx context.Context, r *pb.RangeRequest, admit kv.Admit) (*pb.RangeResponse, error) {
	if err := m.catchUp(ctx, r.Serializable); err != nil {
		return nil, err
	}
	turn, err := m.takeTurn(ctx, m.store.Breadth(r))
	if err != nil {
		return nil, err
	}
	defer turn.end()
	return m.as(ctx).Range(r, turn.admitting(ctx, admit))
}

// RangeStream implements [Reader].
func (m *Member) RangeStream(ctx context.Context, r *pb.RangeRequest, send func(*pb.RangeResponse) error) error {
	if err := m.catchUp(ctx, r.Serializable); err != nil {
		return err
	}
	turn, err := m.takeTurn(ctx, m.store.Breadth(r))
	if err != nil {
		return err
	}
	defer turn.end()
	return m.as(ctx).RangeStream(r, func(chunk *pb.RangeResponse) error {
		return turn.yield(ctx, func() error { return send(chunk) })
	})
}

// Txn implements [Reader].
func (m *Member) Txn(ctx context.Context, r *pb.TxnRequest, admit kv.Admit) (*pb.TxnResponse, error) {
	_, serializable := kv.ReadOnly(r)
	if err := m.catchUp(ctx, serializable); err != nil {
		return nil, err
	}
	turn, err := m.takeTurn(ctx, m.store.TxnBreadth(r))
	if err != nil {
		return nil, err
	}
	defer turn.end()
	return m.as(ctx).Txn(r, turn.admitting(ctx, admit))
}

// TimeToLive implements [Reader].
func (m *Member) TimeToLive(ctx context.Context, r *pb.LeaseTimeToLiveRequest) (*pb.LeaseTimeToLiveResponse, error) {
	if err := m.Barrier(ctx); err != nil {
		return nil, err
	}
	return m.as(ctx).TimeToLive(r, m.timer)
}

// Leases implements [Reader].
func (m *Member) Leases(ctx context.Context) (*pb.LeaseLeasesResponse, error) {
	if err := m.Barrier(ctx); err != nil {
		return nil, err
	}
	return m.as(ctx).Leases()
}

// Hash implements [Reader].
func (m *Member) Hash(ctx context.Context, r *pb.HashKVRequest) (*pb.HashKVResponse, error) {
	return m.as(ctx).Hash(r.Revision)
}

// Watch implements [Backend].
func (m *Member) Watch(ctx context.Context, wake func()) WatchStream {
	_ = m.catchUp(ctx, true) // if that fails, each watcher is refused for its token
	return m.as(ctx).Watch(wake)
}

// Alarms implements [Overseer]. A member that has diverged raises CORRUPT only
// for itself: in the store, that alarm would stop the healthy members too.
func (m *Member) Alarms() []kv.Alarm {
	alarms := m.store.Alarms()
	if m.Status().Diverged {
		alarms = append(alarms, kv.Alarm{Member: m.Cluster().Self.ID, Type: pb.AlarmType_CORRUPT})
	}
	return alarms
}

// Stats implements [Overseer].
func (m *Member) Stats() kv.Stats { return m.store.Stats() }
