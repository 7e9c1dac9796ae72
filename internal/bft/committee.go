package bft

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
)

// Lying is the most weight that may lie: under a third of the total.
func Lying(total engine.Weight) engine.Weight { return (max(total, 1) - 1) / 3 }

// Quorum is the least weight that two sets must each have to be sure of sharing
// an honest member. It is not twice Lying plus one: of five members, two such
// sets could share the liar alone.
func Quorum(total engine.Weight) engine.Weight { return total - Lying(total) }

// Model is the fault model of a protocol that decides by these thresholds.
func Model(total engine.Weight, finality string) engine.Model {
	return engine.Model{
		Lying:      Lying(total),
		Down:       Lying(total),
		Byzantine:  true,
		MinMembers: 4,
		Timing:     "none for safety; bounded delays, in the end, for progress",
		Finality:   finality,
	}
}

// A Committee is an epoch's members, as one of them sees it. It never changes,
// so a decoder may use it.
type Committee struct {
	engine.Config
	// Quorum and Lying are the thresholds for the members' total weight.
	Quorum, Lying engine.Weight
	// Everyone lists the members, Peers all but Self, and Voters those that have weight.
	Everyone, Peers, Voters []engine.ID
}

// NewCommittee describes the members of cfg.
func NewCommittee(cfg engine.Config) *Committee {
	total := cfg.Weights.Total()
	c := &Committee{Config: cfg, Quorum: Quorum(total), Lying: Lying(total)}
	for id := range engine.ID(len(cfg.Weights)) {
		c.Everyone = append(c.Everyone, id)
		if c.IsVoter(id) {
			c.Voters = append(c.Voters, id)
		}
		if id != cfg.Self {
			c.Peers = append(c.Peers, id)
		}
	}
	return c
}

// IsVoter reports whether a member has weight, and so is no learner.
func (c *Committee) IsVoter(id engine.ID) bool { return c.Weights[id] > 0 }

// IsQuorum reports whether s has more than two thirds of the weight.
func (c *Committee) IsQuorum(s quorum.Set) bool { return s.Weight(c.Weights) >= c.Quorum }

// HasHonest reports whether s is too heavy to be all liars.
func (c *Committee) HasHonest(s quorum.Set) bool { return s.Weight(c.Weights) > c.Lying }
