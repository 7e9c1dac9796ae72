package replica

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// state is all that the commits determine, and so all that a checkpoint holds:
//
//	length of the head, u32 | head | the state machine's snapshot
//	head: index | resume | membership | base | position | bytes until the next checkpoint | deduplication table
type state struct {
	machine   machine.StateMachine
	protocols membership.Protocols
	keyring   membership.Keyring
	stateHead
	// roster and keys follow from config.
	roster *machine.Roster
	keys   engine.Keys
	// next is set from a valid change until the end of its commit.
	next *membership.Config

	// commands is scratch space.
	commands [][]byte
}

type stateHead struct {
	at engine.Checkpoint
	// config governs the next commit, and began after the one at base.
	config   *membership.Config
	base     engine.Index
	position machine.Position
	// untilCheckpoint counts down the cost of commits.
	untilCheckpoint int64
	// seen is the deduplication table, by engine.ID.
	seen []seen
}

// maxHeadBytes is far above what the largest roster and resume point take.
const maxHeadBytes = 16 << 20

func newState(cfg Config) *state {
	s := &state{machine: cfg.Machine, protocols: cfg.Protocols, keyring: cfg.Keys}
	genesis := cfg.Chain.Config(1)
	s.setHead(stateHead{config: genesis, untilCheckpoint: cfg.Tuning.CheckpointBytes, seen: make([]seen, len(genesis.Members))})
	return s
}

func (s *state) setHead(head stateHead) {
	s.stateHead, s.roster, s.keys = head, head.config.Roster(), engineKeys(head.config, s.keyring)
}

// cost is roughly the room that a commit takes in the journal and in memory.
func cost(c engine.Commit) int {
	size := 128
	for _, b := range c.Batches {
		size += len(b)
	}
	return size
}

func (s *state) checkpointIsDue() bool { return s.untilCheckpoint <= 0 }

// apply carries out a commit, reports each batch that took effect, and returns
// the number of those that did not.
func (s *state) apply(c engine.Commit, report func(label, outcome)) (skipped int, _ error) {
	for _, b := range c.Batches {
		l, isChange, fresh := s.deduplicate(b)
		if !fresh {
			skipped++
			continue
		}
		o := outcome{batch: b, results: make([][]byte, len(s.commands))}
		if !isChange {
			for i, data := range s.commands {
				s.position++
				o.results[i] = s.machine.Apply(machine.Command{Data: data, Position: s.position, Origin: l.origin, Roster: s.roster})
			}
		} else if o.refusal = s.change(s.commands[0], l.origin); errors.Is(o.refusal, membership.ErrUnknownEngine) {
			return skipped, o.refusal
		}
		report(l, o)
	}
	clear(s.commands)
	s.at = engine.Checkpoint{Index: c.Index, Resume: c.Resume}
	s.untilCheckpoint -= int64(cost(c))
	if s.next != nil {
		s.endEpoch()
	}
	return skipped, nil
}

// deduplicate opens a batch into s.commands, if it is genuine and has not had its turn.
func (s *state) deduplicate(b engine.Batch) (l label, isChange, fresh bool) {
	l, _ = readLabel(b)
	origin := engine.ID(slices.Index(s.roster.Members, l.origin))
	if origin == engine.Nobody || s.seen[origin].has(l) {
		return l, false, false
	}
	clear(s.commands)
	s.commands, isChange, fresh = openBatch(b, origin, s.keys, s.commands[:0])
	return l, isChange, fresh && s.seen[origin].admit(l)
}

func (s *state) change(encoded []byte, origin machine.MemberID) error {
	if s.next != nil {
		return membership.ErrStale
	}
	ch, err := membership.DecodeChange(encoded)
	if err == nil {
		s.next, err = s.config.Next(ch, origin, s.protocols)
	}
	return err
}

// endEpoch makes a checkpoint due at once: the next engine starts from it.
func (s *state) endEpoch() {
	head := stateHead{at: s.at, config: s.next, base: s.at.Index, position: s.position, seen: make([]seen, len(s.next.Members))}
	for i, m := range s.next.Members {
		if was := s.config.Find(m.ID); was != engine.Nobody {
			head.seen[i] = s.seen[was]
		}
	}
	s.next = nil
	s.setHead(head)
}

// freeze returns a function that writes the state as it is now, and sets the
// distance to the next checkpoint.
func (s *state) freeze(untilNext int64) func(io.Writer) error {
	s.untilCheckpoint = untilNext
	head := wire.AppendBytes(wire.AppendUint(make([]byte, 4), s.at.Index), s.at.Resume)
	head = wire.AppendUint(s.config.Append(head), s.base)
	head = wire.AppendInt(wire.AppendUint(head, s.position), s.untilCheckpoint)
	for _, row := range s.seen {
		head = wire.AppendUint(wire.AppendUint(wire.AppendUint(head, row.incarnation), row.floor), row.above)
	}
	binary.LittleEndian.PutUint32(head, uint32(len(head)-4))
	snapshot := s.machine.Snapshot()
	return func(w io.Writer) error {
		if _, err := w.Write(head); err != nil {
			return err
		}
		_, err := snapshot.WriteTo(w)
		return err
	}
}

func (s *state) restore(content io.Reader) error {
	head, err := readHead(content)
	if err != nil {
		return err
	}
	if head.config.Cluster != s.config.Cluster {
		return ErrOtherCluster
	}
	s.setHead(head)
	if err := s.machine.Restore(content); err != nil {
		return fmt.Errorf("the state machine could not restore its snapshot: %w", err)
	}
	return nil
}

func readHead(content io.Reader) (stateHead, error) {
	bad := fmt.Errorf("%w: bad head", disk.ErrDamaged)
	var length uint32
	if err := binary.Read(content, binary.LittleEndian, &length); err != nil || length > maxHeadBytes {
		return stateHead{}, bad
	}
	encoded := make([]byte, length)
	if _, err := io.ReadFull(content, encoded); err != nil {
		return stateHead{}, bad
	}
	r := wire.NewReader(encoded)
	head := stateHead{at: engine.Checkpoint{Index: engine.Index(r.Uint()), Resume: r.Bytes()}}
	head.config, head.base = membership.ReadConfig(r), engine.Index(r.Uint())
	head.position, head.untilCheckpoint = machine.Position(r.Uint()), r.Int()
	for range head.config.Members {
		head.seen = append(head.seen, seen{incarnation: incarnation(r.Uint()), floor: r.Uint(), above: r.Uint()})
	}
	if r.End() != nil {
		return stateHead{}, bad
	}
	return head, nil
}
