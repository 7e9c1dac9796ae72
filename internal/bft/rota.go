package bft

import (
	"fmt"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/wire"
)

// A first missed turn benches a member for firstBench commits. Each further one
// multiplies that by eight, up to about half a million.
const (
	firstBench = 16
	maxStrikes = 6
)

// A Rota says whose turn it is to lead. It is a function of the committed
// history alone, so members that have the same commits have the same rota, and
// it travels in [engine.Commit.Resume]. It is a value: Next makes a new one.
//
// Members take turns in proportion to their weight. One that misses its turn
// is benched, for longer each time, so that a member which is down soon costs
// next to nothing. The bench never holds more weight than may lie, so whatever
// liars do, honest members keep more than half of the turns.
type Rota struct {
	c     *Committee
	seats []seat
}

type seat struct {
	// credit grows by the member's weight at each commit, and pays for its turns.
	credit  int64
	strikes uint64
	// bench is the number of commits that the member has yet to sit out.
	bench uint64
}

// NewRota returns the rota that follows a checkpoint, whose Resume is what
// Append wrote, or is empty before the first commit.
func (c *Committee) NewRota(resume []byte) (Rota, error) {
	rota := Rota{c, make([]seat, len(c.Weights))}
	if len(resume) == 0 {
		return rota, nil
	}
	r := wire.NewReader(resume)
	for id := range rota.seats {
		rota.seats[id] = seat{credit: r.Int(), strikes: r.Uint(), bench: r.Uint()}
		r.Require(rota.seats[id].strikes <= maxStrikes)
	}
	r.Require(!c.HasHonest(rota.Benched()))
	if err := r.End(); err != nil {
		return Rota{}, fmt.Errorf("the checkpoint was not made by this engine: %w", err)
	}
	return rota, nil
}

// Append appends the rota.
func (r Rota) Append(b []byte) []byte {
	for _, s := range r.seats {
		b = wire.AppendUint(wire.AppendUint(wire.AppendInt(b, s.credit), s.strikes), s.bench)
	}
	return b
}

// Benched returns the members that are being passed over.
func (r Rota) Benched() (s quorum.Set) {
	for _, id := range r.c.Everyone {
		if r.seats[id].bench > 0 {
			s.Add(id)
		}
	}
	return s
}

// active lists the members that take turns, by ID.
func (r Rota) active() []engine.ID {
	return slices.DeleteFunc(slices.Clone(r.c.Everyone), func(id engine.ID) bool {
		return r.seats[id].bench > 0 || r.c.Weights[id] == 0
	})
}

// Leader returns who leads an attempt at the next commit, counted from zero.
// The first attempt goes by weight. The rest go round the other active members.
func (r Rota) Leader(attempt uint64) engine.ID {
	active := r.active()
	due := func(i int) int64 { return r.seats[active[i]].credit + int64(r.c.Weights[active[i]]) }
	first := 0
	for i := range active {
		if due(i) > due(first) {
			first = i
		}
	}
	n := uint64(len(active))
	return active[(uint64(first)+attempt%n)%n]
}

// Next returns the rota after a commit that leader proposed, and before which
// the members in missed had a turn in vain. Both must follow from what was
// committed, and never from a certificate, which may differ between members.
func (r Rota) Next(leader engine.ID, missed quorum.Set) Rota {
	next := Rota{r.c, slices.Clone(r.seats)}
	first := &next.seats[r.Leader(0)]
	for _, id := range r.active() {
		next.seats[id].credit += int64(r.c.Weights[id])
		first.credit -= int64(r.c.Weights[id])
	}
	for _, id := range r.c.Everyone {
		s := &next.seats[id]
		s.bench -= min(s.bench, 1)
		if id == leader {
			s.strikes -= min(s.strikes, 1)
		}
	}
	for _, id := range r.c.Everyone {
		if missed.Has(id) && id != leader && r.c.Weights[id] <= r.c.Lying {
			next.strike(id)
		}
	}
	if next.Benched() != r.Benched() {
		// Credits balance, and so stay small, only among a fixed set of members.
		for id := range next.seats {
			next.seats[id].credit = 0
		}
	}
	return next
}

// strike benches a member. To make room it recalls those who were due back soonest.
func (r Rota) strike(id engine.ID) {
	s := &r.seats[id]
	s.strikes = min(s.strikes+1, maxStrikes)
	s.bench = firstBench << (3 * (s.strikes - 1))
	for r.c.HasHonest(r.Benched()) {
		var soonest *seat
		for i := range r.seats {
			if other := &r.seats[i]; other != s && other.bench > 0 && (soonest == nil || other.bench < soonest.bench) {
				soonest = other
			}
		}
		soonest.bench = 0
	}
}
