package kv

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// A tally is time that one member has seen pass, kept in the replicated state so
// that its countdowns survive a restart. Only that member reads it, so a wrong
// clock or a lie spoils one vote and no more.
//
// Each entry measures from after the previous entry was applied, and names it.
// So no time is counted twice, whatever is repeated, delayed or restarted.
type tally struct {
	member  machine.MemberID
	entries uint64
	total   time.Duration
	marks   []mark // rising in both fields; only ever appended to
}

// A mark says that leases up to a generation had begun when the total stood at a value.
type mark struct {
	generation machine.Position
	total      time.Duration
}

func (t tally) markOf(generation machine.Position) int {
	i, _ := slices.BinarySearchFunc(t.marks, generation, func(m mark, g machine.Position) int {
		return cmp.Compare(m.generation, g)
	})
	return i
}

// age returns how long a generation had lasted, at least, when the last entry was made.
func (t tally) age(generation machine.Position) time.Duration {
	if i := t.markOf(generation); i < len(t.marks) {
		return t.total - t.marks[i].total
	}
	return 0
}

func (s *state) tallyOf(member machine.MemberID) tally {
	for _, t := range s.tallies {
		if t.member == member {
			return t
		}
	}
	return tally{member: member}
}

func encodeTallyEntry(after uint64, elapsed time.Duration, seen machine.Position) []byte {
	return wire.AppendUint(wire.AppendInt(wire.AppendUint(newCommand(kindTally, "", 24), after), elapsed), seen)
}

func (s *state) addToTally(r *wire.Reader, c machine.Command) []byte {
	after, elapsed, seen := r.Uint(), time.Duration(r.Int()), machine.Position(r.Uint())
	t := s.tallyOf(c.Origin)
	stranger := func(t tally) bool { return !slices.Contains(c.Roster.Members, t.member) }
	if r.End() != nil || stranger(t) || elapsed <= 0 || elapsed > math.MaxInt64-t.total {
		return failure(ErrMalformed)
	}
	if after != t.entries {
		return []byte{answered}
	}
	t.entries++
	t.total += elapsed
	if t.markOf(seen) == len(t.marks) {
		t.marks = append(t.marks, mark{seen, t.total})
	}
	if len(t.marks) > 2*s.leases.Summary().Items+8 {
		t.marks = s.marksInUse(t)
	}
	others := slices.DeleteFunc(slices.Clone(s.tallies), func(o tally) bool { return o.member == t.member || stranger(o) })
	s.tallies = slices.SortedFunc(slices.Values(append(others, t)), func(a, b tally) int { return cmp.Compare(a.member, b.member) })
	return []byte{answered}
}

func (s *state) marksInUse(t tally) []mark {
	used := make([]bool, len(t.marks)+1)
	for l := range s.leases.All() {
		used[t.markOf(l.generation)] = true
	}
	var marks []mark
	for i, m := range t.marks {
		if used[i] {
			marks = append(marks, m)
		}
	}
	return marks
}
