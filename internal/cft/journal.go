package cft

import (
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

type recordKind byte

const (
	stateRecord recordKind = iota + 1
	entryRecord
	stagedRecord
	installRecord
)

// record has the fields of all kinds.
type record struct {
	kind   recordKind
	seq    engine.Seq
	index  engine.Index // an entry's own, a state's base, or the last that an install keeps
	entry  Entry
	commit engine.Index
	staged uint64
	state  []byte
}

// Save journals the engine's own state, such as a promise, in place of the last.
func (l *Log) Save(env engine.Env, state []byte) {
	l.state = state
	l.saveState(env)
}

func (l *Log) saveState(env engine.Env) engine.Seq {
	return env.Append(wire.AppendUint([]byte{byte(stateRecord)}, l.base), l.state)
}

func saveEntry(env engine.Env, kind recordKind, i engine.Index, e Entry, commit engine.Index) engine.Seq {
	head := append(make([]byte, 0, 24), byte(kind))
	return env.Append(wire.AppendUint(wire.AppendUint(wire.AppendUint(head, i), e.Stamp), commit), e.Batch)
}

// Replace makes entries the log's whole tail, and state the engine's, in one step:
// a crash leaves either all of it or none. It reports whether an entry was dropped.
func (l *Log) Replace(env engine.Env, entries []Entry, state []byte) (dropped bool) {
	kept := l.commit
	for len(entries) > 0 && kept < l.Last() && l.slot(kept+1).holds(entries[0]) {
		kept, entries = kept+1, entries[1:]
	}
	dropped = kept < l.Last()
	l.cut(kept)
	for _, e := range entries {
		i := l.Last() + 1
		l.set(i, e, saveEntry(env, stagedRecord, i, e, l.commit))
	}
	l.state = state
	env.Append(wire.AppendCount(wire.AppendUint([]byte{byte(installRecord)}, kept), len(entries)), state)
	return dropped
}

// release gives up the records before the oldest entry's. The state may be among
// them, so it is written again.
func (l *Log) release(env engine.Env) {
	below := l.saveState(env)
	for _, s := range l.slots[1:] {
		if s.seq != 0 {
			below = min(below, s.seq)
		}
	}
	env.Release(below)
}

func decodeRecord(b []byte) (record, error) {
	in := wire.NewReader(b)
	rec := record{kind: recordKind(in.Byte()), index: ReadIndex(in)}
	switch rec.kind {
	case stateRecord:
		rec.state = in.Rest()
	case entryRecord, stagedRecord:
		rec.entry.Stamp, rec.commit, rec.entry.Batch = wire.ReadCounter[Stamp](in), ReadIndex(in), in.Rest()
		in.Require(rec.index > 0 && rec.commit <= rec.index)
	case installRecord:
		rec.staged, rec.state = in.Uint(), in.Rest()
	default:
		in.Fail()
	}
	return rec, in.End()
}

// Start rebuilds the log from a checkpoint and the journal, and commits what the
// records show to be committed. It returns the engine's state, which is empty if
// none was saved.
func (l *Log) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) (state []byte, _ error) {
	stamp, err := l.stampOf(from)
	if err != nil {
		return nil, err
	}
	l.base, l.evicted, l.checkpoint, l.commit, l.slots[0].Stamp = from.Index, from.Index, from.Index, from.Index, stamp
	r := replay{log: l}
	for seq, b := range journal {
		rec, err := decodeRecord(b)
		if err == nil {
			rec.seq = seq
			err = r.apply(rec)
		}
		if err != nil {
			return nil, fmt.Errorf("journal record %d: %w", seq, err)
		}
	}
	if whole := l.wholeUpTo(); r.base > l.base || r.commit > whole {
		return nil, fmt.Errorf("entries up to %d were committed, but some are in neither the checkpoint nor the journal", max(r.base, r.commit))
	}
	if r.base < l.base {
		l.release(env)
	}
	l.CommitTo(env, r.commit)
	return l.state, nil
}

// HasHoles reports whether an entry is missing before the last.
func (l *Log) HasHoles() bool { return l.wholeUpTo() < l.Last() }

func (l *Log) wholeUpTo() engine.Index {
	i := l.commit
	for i < l.Last() && l.slot(i+1).seq != 0 {
		i++
	}
	return i
}

// A replay is a pass over the journal. Released records may be missing up to any
// point, but whatever they held is in the checkpoint or was superseded.
type replay struct {
	log          *Log
	base, commit engine.Index // the highest that any record tells of
	staged       []record     // the unbroken series before the present record
}

func (r *replay) apply(rec record) error {
	l, staged := r.log, r.staged
	r.staged = nil
	switch rec.kind {
	case stateRecord:
		l.state, r.base = rec.state, max(r.base, rec.index)
	case entryRecord:
		return r.put(rec)
	case stagedRecord:
		staged = append(staged, rec)
		r.staged = staged
	case installRecord:
		l.state = rec.state
		l.cut(max(rec.index, l.base))
		// Any before its own are left from an install that a crash cut short.
		for _, s := range staged[len(staged)-int(min(rec.staged, uint64(len(staged)))):] {
			if err := r.put(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replay) put(rec record) error {
	l := r.log
	if rec.index > l.Last()+maxSpan {
		return fmt.Errorf("it holds entry %d, but the log ends at %d", rec.index, l.Last())
	}
	if rec.index > l.base {
		l.set(rec.index, rec.entry, rec.seq)
	}
	r.commit = max(r.commit, rec.commit)
	return nil
}
