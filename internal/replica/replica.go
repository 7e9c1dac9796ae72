package replica

import (
	"sync/atomic"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/evidence"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/machine"
)

// A Replica is one member. But for the pure ones, its methods are steps: they are
// called one at a time, never block, and take full effect at the next Flush.
type Replica struct {
	cfg  Config
	host Host

	// shared is epoch, for use outside steps.
	epoch  *epoch
	shared atomic.Pointer[epoch]
	peers  peers

	// engine is nil until the member has the state that its epoch began with.
	engine engine.Engine
	env    engine.Env
	alarm  engine.Time

	committed, applied engine.Index

	proposer    proposer
	reads       reads
	durable     durable
	applier     applier
	checkpoints checkpoints
	catchUp     catchUp
	admission   admission
	closing     closing
	rollCall    *rollCall
	promotion   promotion
	// diverged says that the state is known to be wrong.
	diverged bool
	// proofs holds at most one for each member, and accused says for which present ones.
	proofs    []evidence.Proof
	accused   quorum.Set
	newProofs bool

	// scratch is where outgoing messages are encoded.
	scratch []byte

	// err is why the replica stopped. Jobs see only stopping.
	err      error
	stopping atomic.Bool
}

// Flush acts on the steps since the last one, and on the time. It returns the
// time by which it must be called again.
func (r *Replica) Flush() engine.Time {
	if r.err != nil {
		return engine.Never
	}
	now := r.host.Now()
	deadline := min(r.endRollCall(now), r.voteToClose(now))
	r.closeIfAgreed()
	r.startWhenReady()
	r.claimVote()
	for again := true; again && r.err == nil; {
		now = r.host.Now()
		r.deliverOwn()
		r.submit(now)
		r.askBarrier(now)
		if r.alarm <= now && r.err == nil {
			r.alarm = engine.Never
			r.engine.Wake(r.env)
		}
		again = len(r.durable.own) > 0 || r.alarm <= now || r.proposer.stirred || r.reads.stirred
	}
	if r.err != nil {
		return engine.Never
	}
	r.changeJournal()
	r.writeJournal(now)
	r.applyBacklog()
	r.writeCheckpoint()
	r.storeProofs()
	r.retireIfDone()
	if r.serving() {
		deadline = min(deadline, r.proposer.deadline(r.cfg.Tuning.Timeout), r.reads.deadline())
	}
	return min(deadline, r.alarm, r.retryDownload(now), r.greet(now))
}

// Suspect passes on the hint that the link to a peer broke.
func (r *Replica) Suspect(id machine.MemberID) {
	if p := r.peers.byID[id]; r.err == nil && r.engine != nil && p != nil && p.place != engine.Nobody {
		r.engine.Suspect(r.env, p.place)
	}
}

// Transfer asks the engine to make a member the leader. It reports whether the
// engine knows how to.
func (r *Replica) Transfer(to machine.MemberID) bool {
	transferrer, ok := r.engine.(engine.Transferrer)
	if place := r.epoch.Find(to); ok && r.err == nil && place != engine.Nobody {
		transferrer.Transfer(r.env, place)
	}
	return ok || r.engine == nil
}

// Status is a replica's account of itself.
type Status struct {
	// Membership is the present epoch's. Leader and Accused are places in it.
	Membership *membership.Config
	engine.Status
	Committed, Applied, Checkpointed engine.Index
	// Accused holds the members that are proven to have lied.
	Accused quorum.Set
	// Diverged says that the state is known to differ from the peers'.
	Diverged bool
}

// Status reports on the replica.
func (r *Replica) Status() Status {
	s := Status{Membership: r.epoch.Config, Committed: r.committed, Applied: r.applied, Checkpointed: r.checkpoints.latest(), Accused: r.accused, Diverged: r.diverged}
	switch {
	case r.engine != nil:
		s.Status = r.engine.Status()
		s.Appended += r.epoch.base
	case r.epoch.self == engine.Nobody:
		s.Role, s.Appended = "removed", r.committed
	default:
		s.Role, s.Appended = "joining", r.committed
	}
	if r.err != nil || r.engine == nil || r.diverged || r.hung() {
		s.Leader = engine.Nobody
	}
	return s
}

// Engine is for measuring. Only the replica may call its methods.
func (r *Replica) Engine() engine.Engine { return r.engine }

// Stop ends the replica and fails its requests. Only the first reason is kept.
func (r *Replica) Stop(reason error) {
	if r.err != nil {
		return
	}
	r.err = reason
	r.stopping.Store(true)
	r.proposer.fail(reason)
	r.reads.fail(reason)
	if r.rollCall != nil {
		r.rollCall.request.fail(reason)
	}
}

// Err returns why the replica has stopped, or nil.
func (r *Replica) Err() error { return r.err }

// Close closes the files of a replica that has stopped, and whose jobs have ended.
func (r *Replica) Close() error {
	if d := r.catchUp.download; d != nil && d.draft != nil {
		_ = d.draft.Discard() // the next start sweeps up whatever is left
	}
	return r.durable.journal.Close()
}

// run starts a job. A job that fails stops the replica, and no later job starts
// its work: above all, no sync follows one that failed.
func (r *Replica) run(lane Lane, work func() error, done func()) {
	var err error
	skipped := false
	r.host.Run(lane, func() {
		if skipped = r.stopping.Load(); skipped {
			return
		}
		if err = work(); err != nil {
			r.stopping.Store(true)
		}
	}, func() {
		switch {
		case err != nil:
			r.Stop(err)
		case !skipped && r.err == nil && done != nil:
			done()
		}
	})
}

func (r *Replica) note(b engine.Branch) { r.cfg.Observer.Noted(b) }
