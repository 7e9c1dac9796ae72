package store

import (
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/sim/record"
	"github.com/synod/synod/internal/sim/world"
)

// longestAwaited is the TTL, in seconds, beyond which a run does not wait for a lease to end.
const longestAwaited = 10

// timeLeases steps a member's lease timer for as long as it lives.
func timeLeases(l *world.Life, store *kv.Store) {
	born := l.Clock()
	timer := store.NewLeaseTimer(l.ID(), func() time.Duration { return l.Clock() - born })
	var step func() time.Duration
	step = func() time.Duration {
		command, wait := timer.Step(l.HasLeader())
		if command != nil {
			l.Propose(command, timer.Patience(), func(applied bool) {
				// A liar's clock leaps at each reading, so its timer would not pause after a refusal.
				if timer.Done(applied); applied {
					step()
				}
			})
		}
		return wait
	}
	var tick func()
	tick = func() { l.After(step(), tick) }
	l.After(0, tick)
}

// A lease is as its holder sees it.
type lease struct {
	id  int64
	ttl time.Duration
	// by is the grant or the renewal that was sent last. The TTL counts from its start.
	by *world.Call
}

func (s *session) noteLease(e *world.Entry) {
	var r request
	if e.Call != nil {
		r = s.request(e.Call)
	}
	var granted pb.LeaseGrantResponse
	switch i := slices.IndexFunc(s.leases, func(l lease) bool { return l.id == r.lease }); {
	case r.verb == grant && kv.Decode(e.Result, &granted) == nil:
		s.leases = append(s.leases, lease{id: r.lease, ttl: time.Duration(granted.TTL) * time.Second, by: e.Call})
	case r.verb == renew && i >= 0 && e.Call.Start > s.leases[i].by.Start:
		s.leases[i].by = e.Call
	case r.verb == revoke && i >= 0:
		s.leases = slices.Delete(s.leases, i, i+1)
	}
}

func (s *session) auditLeases(e *world.Entry, store *kv.Store) {
	if store.Stats().Leases == len(s.leases) {
		return
	}
	listed, _ := store.Leases() // auth is off
	left := listed.GetLeases()
	s.leases = slices.DeleteFunc(s.leases, func(l lease) bool {
		ended := !slices.ContainsFunc(left, func(status *pb.LeaseStatus) bool { return status.ID == l.id })
		if lasted := e.At - l.by.Start; ended && lasted < l.ttl {
			s.w.ViolateAt(e.At, record.Leases, l.by, "lease %d ends %.3fs after %v was sent, though its TTL is %v", l.id, lasted.Seconds(), l.by, l.ttl)
		}
		return ended
	})
}

// Owed is that the leases end, now that nobody renews them.
func (s *session) Owed() *record.Violation {
	if s.gateways != nil {
		if v := s.gateways.owed(); v != nil {
			return v
		}
	}
	if slices.ContainsFunc(s.requests, func(r request) bool { return r.ttl > longestAwaited }) {
		return nil
	}
	for _, l := range s.w.Running() {
		if s.w.Reliable(l) && l.Machine().(*kv.Store).Stats().Leases > 0 {
			return &record.Violation{Property: record.Leases, What: "a lease that nobody renews never ends at " + l.Name()}
		}
	}
	return nil
}
