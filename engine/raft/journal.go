package raft

import (
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A record starts with its kind, and supersedes the earlier ones that it contradicts.
//
//	vote   term, member or -1          the present term, and the vote cast in it
//	entry  index, term, commit, batch  replaces every entry from index on
//	reset  index, term                 replaces the whole log by a checkpoint
type recordKind byte

const (
	voteRecord recordKind = iota + 1
	entryRecord
	resetRecord
)

// record has the fields of all three kinds.
type record struct {
	kind   recordKind
	term   term
	vote   engine.ID
	at     position
	commit engine.Index
	batch  engine.Batch
}

func (r *raft) saveVote(env engine.Env) engine.Seq {
	return env.Append(wire.AppendInt(wire.AppendUint([]byte{byte(voteRecord)}, r.term), r.vote))
}

// saveEntry makes e the last entry. The log is known to be committed up to
// commit, which is no higher than index.
func (r *raft) saveEntry(env engine.Env, index engine.Index, e entry, commit engine.Index) {
	head := append(make([]byte, 0, 24), byte(entryRecord))
	head = wire.AppendUint(appendPosition(head, position{index, e.term}), commit)
	r.log.put(index, e, env.Append(head, e.batch))
}

// saveReset discards the log. Releasing its records would not do: some may be
// seen again, and a remnant could pass for what follows the checkpoint.
func (r *raft) saveReset(env engine.Env, base position) {
	env.Append(appendPosition([]byte{byte(resetRecord)}, base))
	r.log = logAfter(base)
}

// release gives up the records before the log's first entry. The vote may be
// among them, so it is written again.
func (r *raft) release(env engine.Env) {
	below := r.saveVote(env)
	if len(r.log.slots) > 0 {
		below = r.log.slots[0].seq
	}
	env.Release(below)
}

func decodeRecord(b []byte) (record, error) {
	in := wire.NewReader(b)
	rec := record{kind: recordKind(in.Byte())}
	switch rec.kind {
	case voteRecord:
		rec.term, rec.vote = readTerm(in), engine.ID(in.Int())
		in.Require(rec.vote >= engine.Nobody && rec.vote < engine.MaxMembers)
	case entryRecord:
		rec.at, rec.commit, rec.batch = readPosition(in), readIndex(in), in.Rest()
		in.Require(rec.at.index > 0 && rec.commit <= rec.at.index)
	case resetRecord:
		rec.at = readPosition(in)
	default:
		in.Fail()
	}
	return rec, in.End()
}

func (r *raft) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	checkpoint, err := positionOf(from)
	if err != nil {
		return err
	}
	commit, err := r.replay(journal, checkpoint.index)
	if err != nil {
		return err
	}
	switch base := &r.log.base; {
	case base.index > checkpoint.index:
		return fmt.Errorf("raft: entries %d to %d are in neither the checkpoint nor the journal", checkpoint.index+1, base.index)
	case base.index == checkpoint.index:
		*base = checkpoint // the entry itself was released, after it had been compared
	}
	r.adopt(env, checkpoint)
	if last := r.log.last(); commit > last.index || last.term > r.term {
		return fmt.Errorf("raft: the journal ends with entry %v, yet tells of commit %d and term %d", last, commit, r.term)
	}
	r.commitTo(env, commit)

	// If there is a leader, its followers refuse the pre-vote and no harm is done.
	r.awaitTurn(env, 0)
	if len(r.everyone) == 1 {
		r.stand(env)
	}
	r.setAlarm(env)
	return nil
}

// replay rebuilds the term, the vote and the log, and returns the commit index.
// Released records may be missing up to any point, so the log starts wherever
// they do, with a base whose term is unknown.
func (r *raft) replay(journal iter.Seq2[engine.Seq, []byte], checkpoint engine.Index) (commit engine.Index, _ error) {
	begun := false
	for seq, b := range journal {
		rec, err := decodeRecord(b)
		if err != nil {
			return 0, fmt.Errorf("raft: journal record %d: %w", seq, err)
		}
		switch rec.kind {
		case voteRecord:
			r.term, r.vote = rec.term, rec.vote
		case resetRecord:
			r.log, begun = logAfter(rec.at), true
		case entryRecord:
			if !begun || rec.at.index <= r.log.base.index {
				r.log, begun = logAfter(position{index: rec.at.index - 1}), true
			}
			if last := r.log.last(); rec.at.index > last.index+1 {
				return 0, fmt.Errorf("raft: journal record %d holds entry %v, but the log ends at %v", seq, rec.at, last)
			}
			if rec.at.index <= checkpoint {
				rec.batch = nil // only its term still matters
			}
			r.log.put(rec.at.index, entry{rec.at.term, rec.batch}, seq)
			commit = max(commit, rec.commit)
		}
	}
	return commit, nil
}
