package etcdraft

import (
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// resumeFrom encodes a commit's resume point, which is its entry's term.
func resumeFrom(term uint64) []byte { return wire.AppendUint(nil, term) }

// positionOf returns the last entry that c stands for.
func positionOf(c engine.Checkpoint) (position, error) {
	if c.Index == 0 {
		return position{}, nil
	}
	in := wire.NewReader(c.Resume)
	p := position{uint64(c.Index), wire.ReadCounter[uint64](in)}
	if in.End() != nil || p.term == 0 {
		return p, fmt.Errorf("etcdraft: the checkpoint at %d was not made by this engine: %w", c.Index, wire.ErrMalformed)
	}
	return p, nil
}

func (a *adapter) Checkpointed(env engine.Env, c engine.Checkpoint) {
	p, err := positionOf(c)
	switch s := &a.store; {
	case err != nil:
		env.Halt(err)
	case p.index <= a.checkpoint:
	case p.index > s.commit:
		// The library takes a snapshot only from a leader, but it starts from any.
		env.Note(branchJump)
		a.adopt(env, p)
		a.awaitLeader(env)
		a.boot(env, p.index)
	case s.holds(p):
		a.adopt(env, p)
	default:
		env.Halt(fmt.Errorf("etcdraft: a checkpoint ends with entry %v, but %v was committed", p, s.at(p.index)))
	}
}

// adopt brings the store and the journal into line with a durable checkpoint
// that ends at p. After a crash at any point, Start does it again.
func (a *adapter) adopt(env engine.Env, p position) {
	s := &a.store
	// Commits do not wait for the journal, and checkpoints come from peers too.
	if p.term > s.term {
		s.term, s.vote = p.term, raft.None
	}
	// The vote is written again, since its record may be among those released.
	below := a.saveVote(env)
	// A log that holds p keeps what follows, since a leader may have counted it.
	if !s.holds(p) {
		env.Note(branchLogDiscarded)
		a.saveReset(env, p)
	}
	if p.index < s.last().index {
		below = s.slot(p.index + 1).seq
	}
	env.Release(below)
	a.checkpoint, s.commit = p.index, max(s.commit, p.index)
	a.compact(env)
}

// compact forgets the history that neither this member nor a follower needs. One
// that is fetching a checkpoint will need all that follows it.
func (a *adapter) compact(env engine.Env) {
	s, base := &a.store, a.checkpoint
	if a.leads() {
		a.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if a.hears(env, memberID(id)) {
				base = max(min(base, p.Match), s.base.index)
			}
		})
	}
	for base < a.checkpoint && int64(s.bytes(base, a.checkpoint)) > a.cfg.RetainBytes {
		base++
	}
	if base < a.checkpoint {
		env.Note(branchHistoryHeld)
	}
	if base > s.base.index {
		s.forget(base)
	}
}
