package blocks

import (
	"fmt"
	"slices"
	"sort"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/wire"
)

const (
	blockRecord byte = blockKind + iota
	heldRecord
	sealRecord
)

// journal knows where the blocks are on disk. They are written only when something
// depends on them, so a round costs one sync, and not one for each block.
type journal struct {
	// log lists the written blocks in the order in which they entered, and unwritten the rest.
	log       []entry
	unwritten []entry
	// held has the bodies that the member has put its name to, and heldAt their records.
	held   Graph
	heldAt map[Ref]engine.Seq

	// records lists all that has not been released.
	records []record
	// checkpoint is the latest, and floor that of its frontier. Rounds up to forgotten cannot be served.
	checkpoint       engine.Index
	floor, forgotten Round
}

type entry struct {
	Ref
	// reach is the highest round in the log so far.
	reach      Round
	body, seal engine.Seq
	size       int
	// block is set until it is written.
	block *Block
}

type record struct {
	seq   engine.Seq
	round Round
	// end is the size of all records so far, released ones included.
	end int64
}

func (j *journal) add(b *Block) {
	j.unwritten = append(j.unwritten, entry{Ref: b.Ref, body: j.heldAt[b.Ref], size: b.size(), block: b})
}

func (j *journal) settle(f Frontier) {
	j.held.prune(func(b *Block) bool {
		if f.Covers(b.Ref) {
			delete(j.heldAt, b.Ref)
		}
		return f.Covers(b.Ref)
	})
}

func (j *journal) note(seq engine.Seq, round Round, size int) engine.Seq {
	r := record{seq, round, int64(size)}
	if n := len(j.records); n > 0 {
		r.end += j.records[n-1].end
	}
	j.records = append(j.records, r)
	return seq
}

func (j *journal) list(e entry) {
	if e.block, e.reach = nil, e.Round; len(j.log) > 0 {
		e.reach = max(e.reach, j.log[len(j.log)-1].reach)
	}
	j.log = append(j.log, e)
}

// flush journals the blocks that have entered.
func (s *Store) flush(env engine.Env) {
	for _, e := range s.journal.unwritten {
		if e.body == 0 {
			e.body = s.append(env, e.Round, e.block.Append(make([]byte, 0, e.size)))
		} else {
			e.seal = s.append(env, e.Round, wire.AppendBytes(e.Append([]byte{sealRecord}), e.block.Seal))
		}
		s.journal.list(e)
	}
	clear(s.journal.unwritten)
	s.journal.unwritten = s.journal.unwritten[:0]
}

func (s *Store) append(env engine.Env, round Round, record []byte) engine.Seq {
	return s.journal.note(env.Append(record), round, len(record))
}

// Write journals a record of the engine's own, after all the blocks that have
// entered. It is kept until a checkpoint's frontier has a floor of that round.
func (s *Store) Write(env engine.Env, round Round, record []byte) {
	s.flush(env)
	s.append(env, round, record)
}

// Hold journals, with its history, the body of a block that this member is about to
// sign. Until the frontier passes it, Held finds it, even after a restart.
func (s *Store) Hold(env engine.Env, b *Block) {
	s.flush(env)
	s.journal.held.Add(b)
	s.journal.heldAt[b.Ref] = s.append(env, b.Round, b.AppendBody(append(make([]byte, 0, b.size()), heldRecord)))
}

// Held returns the bodies that are held.
func (s *Store) Held() *Graph { return &s.journal.held }

// Start begins at a checkpoint. Replay and then Replayed follow.
func (s *Store) Start(env engine.Env, index engine.Index, f Frontier) {
	s.index, s.frontier, s.announceAt = index, f, env.Now()
	s.journal.checkpoint, s.journal.floor = index, f.Floor
}

// Replay takes one of the store's records. The owner hears of its block as it did the first time.
func (s *Store) Replay(env engine.Env, seq engine.Seq, record []byte) error {
	j, r := &s.journal, wire.NewReader(record)
	e := entry{body: seq}
	var b *Block
	kind := r.Byte()
	switch kind {
	case blockRecord:
		b = readBlock(s.c, r)
		e.Ref = b.Ref
	case heldRecord:
		b = ReadBody(s.c, r)
		e.Ref = b.Ref
	case sealRecord:
		e.Ref, e.seal = ReadRef(s.c, r), seq
		// The body may have been released.
		if seal, body := r.Bytes(), j.held.Get(e.Ref); body != nil {
			b, e.body = body.Sealed(seal), j.heldAt[e.Ref]
		}
	default:
		r.Fail()
	}
	if err := r.End(); err != nil {
		return fmt.Errorf("journal record %d: %w", seq, err)
	}
	j.note(seq, e.Round, len(record))
	switch {
	case kind == heldRecord:
		j.held.Add(b)
		j.heldAt[b.Ref] = seq
	case b != nil:
		e.size = b.size()
		j.list(e)
		s.replayBlock(env, b)
	}
	return nil
}

func (s *Store) replayBlock(env engine.Env, b *Block) {
	if s.Settled(b.Ref) {
		s.journal.held.prune(func(held *Block) bool { return held.Ref == b.Ref })
		delete(s.journal.heldAt, b.Ref)
	} else if _, lacks := s.Missing(&b.Head); !lacks && s.Get(b.Ref) == nil && s.owner.Accepts(env, b) {
		s.Add(b)
		s.owner.Added(env, b)
	}
}

// ReplayOwn takes note of a record that the engine gave to Write, and keeps it until the next checkpoint.
func (s *Store) ReplayOwn(seq engine.Seq) { s.journal.note(seq, s.journal.floor+1, 0) }

// Replayed ends the replay.
func (s *Store) Replayed() { s.journal.settle(s.frontier) }

// Checkpointed takes note of a durable checkpoint, and of its frontier. If that was
// a jump, the engine has called Settle.
func (s *Store) Checkpointed(env engine.Env, index engine.Index, f Frontier) {
	if j := &s.journal; index > j.checkpoint {
		j.checkpoint, j.floor = index, f.Floor
	}
	s.trim(env)
	s.admitWaiting(env)
}

// trim forgets the rounds that nobody needs. A checkpoint is of use to a laggard only
// if more members attest it than may lie, so they stay until a quorum has passed it.
// After that they stay, up to [engine.Config.RetainBytes], for peers that are up and behind.
func (s *Store) trim(env engine.Env) {
	j := &s.journal
	if len(j.records) == 0 || j.records[0].round > j.floor || quorum.Reached(s.c.Weights, s.c.Quorum, s.reached) < j.checkpoint {
		return
	}
	needless := j.floor
	for _, id := range s.c.Peers {
		if p := s.peers[id]; p.known && p.floor >= j.forgotten {
			needless = min(needless, p.floor)
		}
	}
	old := j.records
	if i := slices.IndexFunc(old, func(r record) bool { return r.round > j.floor }); i >= 0 {
		old = old[:i]
	}
	n := 0
	for ; n < len(old) && (old[n].round <= needless || old[len(old)-1].end-old[n].end >= s.c.RetainBytes); n++ {
		j.forgotten = max(j.forgotten, old[n].round)
	}
	if n == 0 {
		return
	}
	// A block that waits to be written may have its body among those records.
	s.flush(env)
	env.Release(old[n-1].seq + 1)
	j.records = slices.Delete(j.records, 0, n)
	j.log = slices.Delete(j.log, 0, j.after(j.forgotten))
}

// after returns the place in the log of the first block above a round.
func (j *journal) after(round Round) int {
	return sort.Search(len(j.log), func(i int) bool { return j.log[i].reach > round })
}

// readRecords makes blocks of what was loaded for their entries.
func readRecords(c *bft.Committee, records [][]byte) (blocks []*Block) {
	for _, record := range records {
		switch r := wire.NewReader(record); r.Byte() {
		case blockRecord:
			blocks = append(blocks, readBlock(c, r))
		case heldRecord:
			blocks = append(blocks, ReadBody(c, r))
		default:
			ReadRef(c, r)
			blocks[len(blocks)-1].Seal = r.Bytes()
		}
	}
	return blocks
}
