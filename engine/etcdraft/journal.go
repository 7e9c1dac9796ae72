package etcdraft

import (
	"fmt"
	"iter"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A record starts with its kind, and supersedes the earlier ones that it contradicts.
//
//	vote   term, vote                  the library's hard state, but for the commit index
//	entry  index, term, commit, batch  replaces every entry from index on
//	reset  index, term                 replaces the whole log by a checkpoint
const (
	voteRecord byte = iota + 1
	entryRecord
	resetRecord
)

func (a *adapter) saveVote(env engine.Env) engine.Seq {
	return env.Append(wire.AppendUint(wire.AppendUint([]byte{voteRecord}, a.store.term), a.store.vote))
}

// saveEntry lets the commit index ride along, so that it costs no sync of its own.
func (a *adapter) saveEntry(env engine.Env, e *pb.Entry) {
	head := appendPosition(append(make([]byte, 0, 24), entryRecord), position{e.GetIndex(), e.GetTerm()})
	a.store.put(e, env.Append(wire.AppendUint(head, min(a.store.commit, e.GetIndex())), e.GetData()))
}

// saveReset discards the log. Releasing its records would not do: some may be
// seen again, and a remnant could pass for what follows the checkpoint.
func (a *adapter) saveReset(env engine.Env, base position) {
	env.Append(appendPosition([]byte{resetRecord}, base))
	a.store.reset(base)
}

func (a *adapter) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	checkpoint, err := positionOf(from)
	if err != nil {
		return err
	}
	s := &a.store
	for seq, record := range journal {
		if err := s.replay(seq, record); err != nil {
			return fmt.Errorf("etcdraft: journal record %d: %w", seq, err)
		}
	}
	switch {
	case s.base.index > checkpoint.index:
		return fmt.Errorf("etcdraft: entries %d to %d are in neither the checkpoint nor the journal", checkpoint.index+1, s.base.index)
	case s.base.index == checkpoint.index:
		s.base = checkpoint // the entry itself was released, after it had been compared
	}
	if checkpoint.index > 0 {
		a.adopt(env, checkpoint)
	}
	if last := s.last(); s.commit > last.index || last.term > s.term {
		return fmt.Errorf("etcdraft: the journal ends with entry %v, yet tells of commit %d and term %d", last, s.commit, s.term)
	}
	// If there is a leader, its followers ignore the pre-vote and no harm is done.
	a.awaitTurn(env, 0)
	a.boot(env, checkpoint.index)
	return nil
}

// replay applies one record. Released ones may be missing up to any point, so
// the log starts wherever they do, with a base whose term is unknown.
func (s *storage) replay(seq engine.Seq, record []byte) error {
	in := wire.NewReader(record)
	switch in.Byte() {
	case voteRecord:
		s.term, s.vote = wire.ReadCounter[uint64](in), wire.ReadCounter[uint64](in)
	case resetRecord:
		s.reset(readPosition(in))
	case entryRecord:
		at, commit, batch := readPosition(in), wire.ReadCounter[uint64](in), in.Rest()
		if at.index == 0 || commit > at.index {
			return wire.ErrMalformed
		}
		if s.last().index == 0 || at.index <= s.base.index {
			s.reset(position{index: at.index - 1})
		}
		if at.index > s.last().index+1 {
			return fmt.Errorf("it holds entry %v, but the log ends at %v", at, s.last())
		}
		s.put(newEntry(at, batch), seq)
		s.commit = max(s.commit, commit)
	default:
		in.Fail()
	}
	return in.End()
}
