package cft

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A Stamp is what a protocol keeps with each entry, such as a ballot.
type Stamp uint64

// Stamps says whether a committed entry has the same stamp on every member.
type Stamps bool

const (
	// AgreedStamps are part of each commit's resume point, and so outlast the entries.
	AgreedStamps Stamps = true
	// PrivateStamps never leave the log.
	PrivateStamps Stamps = false
)

// An Entry holds one batch, or none. The zero value stands for a hole.
type Entry struct {
	Stamp Stamp
	Batch engine.Batch
}

// size counts a little for the entry itself, so that empty ones are bounded too.
func (e Entry) size() int64 { return int64(len(e.Batch)) + 8 }

// A slot is an entry's place in memory.
type slot struct {
	Entry
	seq  engine.Seq // its journal record, or zero for a hole
	size int64
	end  int64 // once committed, a running total of sizes that includes its own
}

func (s *slot) holds(e Entry) bool {
	return s.seq != 0 && s.Stamp == e.Stamp && bytes.Equal(s.Batch, e.Batch)
}

// A Log holds entries by index and journals each change. Those up to the commit
// index are final. The rest are its tail, which is always in memory and may have
// holes.
//
//	base <= evicted <= commit <= last,  base <= checkpoint <= commit
type Log struct {
	g      *Group
	stamps Stamps

	base       engine.Index // entries up to here are forgotten
	evicted    engine.Index // batches up to here are in the journal only
	checkpoint engine.Index
	commit     engine.Index
	slots      []slot // from base on; of the first, only the stamp and end are used
	tail       int64  // the size of the entries after commit

	state   []byte // the engine's, as last journaled
	loads   []load // by the ID of the member that waits
	lastTag engine.Tag
}

func newLog(g *Group, stamps Stamps) *Log {
	return &Log{g: g, stamps: stamps, slots: make([]slot, 1), loads: make([]load, len(g.Everyone))}
}

func (l *Log) slot(i engine.Index) *slot { return &l.slots[i-l.base] }

// Last is the highest index that the log holds, or that its checkpoint stands for.
func (l *Log) Last() engine.Index { return l.base + engine.Index(len(l.slots)-1) }

// Committed is the commit index.
func (l *Log) Committed() engine.Index { return l.commit }

// Checkpoint is the index of the latest checkpoint.
func (l *Log) Checkpoint() engine.Index { return l.checkpoint }

// LastStamp is that of the last entry. It needs [AgreedStamps].
func (l *Log) LastStamp() Stamp { return l.slot(l.Last()).Stamp }

// At returns the entry at i, which is beyond the commit index.
func (l *Log) At(i engine.Index) Entry {
	if i > l.Last() {
		return Entry{}
	}
	return l.slot(i).Entry
}

// Full reports whether the tail is as long as a leader lets it grow.
func (l *Log) Full() bool { return l.tail >= l.g.bytes(tailBytes) || l.Last()-l.commit >= tailEntries }

// HasRoom reports whether a run may be put beyond holes. One that leaves no hole
// after the commit index always may, so a full log cannot stop progress.
func (l *Log) HasRoom(run Run) bool {
	return run.After <= l.commit || l.tail < 2*l.g.bytes(tailBytes) && run.End() <= l.commit+2*tailEntries
}

// Append journals e as the next entry.
func (l *Log) Append(env engine.Env, e Entry) { l.Put(env, l.Last()+1, e) }

// Put journals e at i, unless it is there already or i is committed.
func (l *Log) Put(env engine.Env, i engine.Index, e Entry) { l.put(env, i, e, l.commit) }

// put is Put, with a record that says how far the log is then known to be committed.
func (l *Log) put(env engine.Env, i engine.Index, e Entry, commit engine.Index) {
	if i > l.commit && (i > l.Last() || !l.slot(i).holds(e)) {
		l.set(i, e, saveEntry(env, entryRecord, i, e, commit))
	}
}

func (l *Log) set(i engine.Index, e Entry, seq engine.Seq) {
	for l.Last() < i {
		l.slots = append(l.slots, slot{})
	}
	s := l.slot(i)
	l.tail += e.size() - s.size
	*s = slot{Entry: e, seq: seq, size: e.size()}
}

// cut drops the entries after an index that is no lower than the commit index.
func (l *Log) cut(after engine.Index) {
	for l.Last() > after {
		s := l.slot(l.Last())
		l.tail -= s.size
		*s, l.slots = slot{}, l.slots[:len(l.slots)-1]
	}
}

// CommitTo delivers the entries up to index, which are known to be committed.
func (l *Log) CommitTo(env engine.Env, index engine.Index) {
	for l.commit < index {
		l.commit++
		s := l.slot(l.commit)
		if s.seq == 0 {
			panic(fmt.Sprintf("cft: a hole at %d was taken for a committed entry", l.commit))
		}
		s.end, l.tail = l.slot(l.commit-1).end+s.size, l.tail-s.size
		c := engine.Commit{Index: l.commit}
		if s.Batch != nil {
			c.Batches = []engine.Batch{s.Batch}
		}
		if l.stamps == AgreedStamps {
			c.Resume = wire.AppendUint(nil, s.Stamp)
		}
		env.Commit(c)
	}
	for l.bytes(l.evicted, l.commit) > l.g.bytes(cacheBytes) {
		l.evicted++
		l.slot(l.evicted).Batch = nil
	}
}

// bytes is the size of the committed entries after one index, up to and including another.
func (l *Log) bytes(after, upTo engine.Index) int64 { return l.slot(upTo).end - l.slot(after).end }

// Learn commits the entries of a piece that its sender had committed, if they
// follow on from this log's. It asks for a checkpoint if the sender has forgotten
// those that do.
func (l *Log) Learn(env engine.Env, p Piece) {
	p.demandCheckpoint(env, l.commit)
	for i, e := range p.All() {
		if i == l.commit+1 && i <= p.Commit {
			l.put(env, i, e, i)
			l.CommitTo(env, i)
		}
	}
}

// stampOf returns the stamp of the last entry that c stands for.
func (l *Log) stampOf(c engine.Checkpoint) (stamp Stamp, _ error) {
	in := wire.NewReader(c.Resume)
	if l.stamps == AgreedStamps && c.Index > 0 {
		stamp = wire.ReadCounter[Stamp](in)
	}
	if err := in.End(); err != nil {
		return 0, fmt.Errorf("the checkpoint at %d was not made by this engine: %w", c.Index, err)
	}
	return stamp, nil
}

// jump makes a checkpoint beyond the commit index the base. What follows it
// stays, since a leader may have counted it.
func (l *Log) jump(env engine.Env, index engine.Index, stamp Stamp) {
	env.Note(branchJump)
	slots := []slot{{Entry: Entry{Stamp: stamp}}}
	if index < l.Last() {
		slots = append(slots, l.slots[index-l.base+1:]...)
	}
	l.base, l.evicted, l.checkpoint, l.commit, l.slots, l.tail = index, index, index, index, slots, 0
	for _, s := range slots {
		l.tail += s.size
	}
	l.release(env)
}

// compact forgets the history up to the checkpoint, but keeps what follows
// needed as far as [engine.Config.RetainBytes] allows.
func (l *Log) compact(env engine.Env, needed engine.Index) {
	base := max(min(needed, l.checkpoint), l.base)
	for l.bytes(base, l.checkpoint) > max(l.g.RetainBytes, 0) {
		base++
	}
	if base < l.checkpoint {
		env.Note(branchHistoryHeld)
	}
	if base > l.base {
		l.slots = slices.Clone(l.slots[base-l.base:])
		l.base, l.evicted, l.slots[0].Batch = base, max(l.evicted, base), nil
		l.release(env)
	}
}
