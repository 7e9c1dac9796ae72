package machine

import (
	"fmt"
	"slices"

	"github.com/synod/synod/engine"
)

// A MemberID names a member for as long as it belongs to the cluster. It is never zero.
type MemberID uint64

// String gives the ID in hexadecimal, as etcd's tools do.
func (id MemberID) String() string { return fmt.Sprintf("%x", uint64(id)) }

// An Epoch numbers the successive memberships of a cluster, from 1.
type Epoch uint64

// A Roster is the membership of one epoch. It is never changed.
type Roster struct {
	Epoch Epoch
	// Members and Weights are both indexed by [engine.ID].
	Members []MemberID
	Weights engine.Weights
	// Lying is the weight that may lie under the epoch's engine.
	Lying engine.Weight
}

// Convinces reports whether a claim that cannot be checked, such as "this
// lease has run out", is to be believed when these members all make it. That
// takes more weight than may lie or, where none may, a majority, so that one
// wrong clock decides nothing. Repeats and strangers do not count.
func (r *Roster) Convinces(witnesses []MemberID) bool {
	var weight engine.Weight
	for i, id := range r.Members {
		if slices.Contains(witnesses, id) {
			weight += r.Weights[i]
		}
	}
	if r.Lying > 0 {
		return weight > r.Lying
	}
	return weight > r.Weights.Total()/2
}
