// Package quorum counts members by their weight. It counts distinct members,
// never messages, so a doubled vote adds nothing.
package quorum

import (
	"math/bits"
	"slices"

	"github.com/synod/synod/engine"
)

// A Set is a set of members. Its zero value is empty.
type Set uint64

// Every member has a bit.
const _ = Set(1) << (engine.MaxMembers - 1)

// Add puts id in the set.
func (s *Set) Add(id engine.ID) { *s |= 1 << id }

// Remove takes id out of the set.
func (s *Set) Remove(id engine.ID) { *s &^= 1 << id }

// Has reports whether id is in the set.
func (s Set) Has(id engine.ID) bool { return s&(1<<id) != 0 }

// Weight is the weight of the set's members together.
func (s Set) Weight(ws engine.Weights) engine.Weight {
	var sum engine.Weight
	for ; s != 0; s &= s - 1 {
		sum += ws[bits.TrailingZeros64(uint64(s))]
	}
	return sum
}

// Majority is the least weight that any two sets must each have to be sure of
// sharing a member. With an even total that is more than "faults plus one".
func Majority(total engine.Weight) engine.Weight { return total/2 + 1 }

// Reached returns the highest value v such that the members whose position is
// at least v weigh need or more. It is zero if there is none.
func Reached[T ~uint64](ws engine.Weights, need engine.Weight, position func(engine.ID) T) T {
	var best T
	for candidate := range ws {
		v := position(engine.ID(candidate))
		if v <= best {
			continue
		}
		var sum engine.Weight
		for id, w := range ws {
			if position(engine.ID(id)) >= v {
				sum += w
			}
		}
		if sum >= need {
			best = v
		}
	}
	return best
}

// Suits reports whether a protocol can run on members of these weights.
func Suits(m engine.Model, ws engine.Weights) bool {
	return !m.EqualWeights || !slices.ContainsFunc(ws, func(w engine.Weight) bool { return w != 0 && w != slices.Max(ws) })
}
