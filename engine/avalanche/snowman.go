package avalanche

import (
	"maps"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/blocks"
	"github.com/synod/synod/internal/chain"
	"github.com/synod/synod/internal/snow"
)

// aheadBlocks bounds how far a liar can build past what any honest member has accepted.
const aheadBlocks = 16

// Rooted implements [chain.Owner].
func (e *avalanche) Rooted(env engine.Env, _ []byte) error {
	e.balls, e.stance = map[blocks.Ref]*snow.Snowball[blocks.Ref]{}, stance{e.Root, e.Root}
	e.rootedAt = env.Now()
	return nil
}

// Accepts implements [blocks.Owner].
func (e *avalanche) Accepts(_ engine.Env, b *blocks.Block) bool {
	_, descends := e.Path(chain.Parent(b))
	return descends && (e.replaying || b.Round <= blocks.Round(max(e.Index(), e.Vouched()))+aheadBlocks)
}

// Rivals implements [blocks.Owner].
func (*avalanche) Rivals(env engine.Env, first, second *blocks.Block) {
	env.Accuse(blocks.Equivocation(first, second))
}

// Added implements [blocks.Owner]. A block is taken up only once its window has opened.
func (*avalanche) Added(engine.Env, *blocks.Block) {}

func (e *avalanche) prefer(b *blocks.Block) {
	e.balls[chain.Parent(b)] = &snow.Snowball[blocks.Ref]{Preference: b.Ref}
}

// preferred is the end of the chain of preferences.
func (e *avalanche) preferred() blocks.Ref {
	at := e.Root
	for e.balls[at] != nil {
		at = e.balls[at].Preference
	}
	return at
}

// record applies a poll, given the path to each answer. Branches that it does not reach lose their streaks.
func (e *avalanche) record(env engine.Env, answers [][]*blocks.Block, late bool) (won bool) {
	polls := map[blocks.Ref]snow.Poll[blocks.Ref]{}
	for parent, depth := e.Root, 0; e.balls[parent] != nil; depth++ {
		children := votesOn(parent, depth, answers)
		ball, before := e.balls[parent], e.balls[parent].Preference
		if late {
			// Those who answered for a rival may have turned since, and been counted in a decision.
			children = slices.DeleteFunc(children, func(child blocks.Ref) bool { return child != before })
		}
		poll := snow.Count(e.params, children)
		if ball.Record(poll); !poll.Won && ball.Untried() {
			ball.Preference = narrow(e.params, ball.Preference, children)
		}
		if polls[parent] = poll; ball.Preference != before {
			env.Note(branchTurned)
		}
		if !poll.Won {
			break
		}
		parent, won = poll.Winner, true
	}
	for b := range e.All {
		if _, reached := polls[b.Ref]; !reached && e.balls[b.Ref] != nil {
			e.balls[b.Ref].Record(snow.Poll[blocks.Ref]{})
		}
	}
	return won
}

// votesOn returns the children of a block, at a depth below the root, that the answers pass through.
func votesOn(parent blocks.Ref, depth int, answers [][]*blocks.Block) (children []blocks.Ref) {
	for _, path := range answers {
		if depth < len(path) && chain.Parent(path[depth]) == parent {
			children = append(children, path[depth].Ref)
		}
	}
	return children
}

// narrow gets three or more rivals, of which none can win, down to two. If the digests
// of Alpha votes begin alike, and the preference does not, it changes to one of them.
func narrow(p snow.Params, preference blocks.Ref, votes []blocks.Ref) blocks.Ref {
	for bit := range 8 * len(preference.Digest) {
		side := func(ref blocks.Ref) byte { return ref.Digest[bit/8] >> (bit % 8) & 1 }
		sides := make([]byte, len(votes))
		for i, vote := range votes {
			sides[i] = side(vote)
		}
		poll := snow.Count(p, sides)
		if !poll.Won {
			break
		}
		if votes = slices.DeleteFunc(votes, func(vote blocks.Ref) bool { return side(vote) != poll.Winner }); side(preference) != poll.Winner {
			preference = votes[0]
		}
	}
	return preference
}

// accept returns the last of the blocks that are decided, each after its parent.
func (e *avalanche) accept() blocks.Ref {
	at := e.stance.accepted
	for e.balls[at] != nil {
		child, decided := e.balls[at].Decision(e.params)
		if !decided {
			break
		}
		// The streak decides, even against the totals. No later poll may turn that.
		e.balls[at].Preference, at = child, child
	}
	return at
}

// A stance is what a member's chits rest on.
type stance struct{ accepted, preferred blocks.Ref }

// journal has the member's stance written, if it has changed.
func (e *avalanche) journal(env engine.Env, accepted blocks.Ref) {
	if s := (stance{accepted, e.preferred()}); s != e.stance {
		e.stance = s
		e.Keep(env, s.preferred.Append(s.accepted.Append(nil)))
	}
}

// commit follows acceptance, once that is durable. The siblings of each block are rejected.
func (e *avalanche) commit(env engine.Env, accepted blocks.Ref) {
	path, _ := e.Path(accepted)
	for _, b := range path {
		e.Commit(env, b, nil)
	}
	if len(path) > 0 {
		e.stance.accepted, e.rootedAt, e.proposeFrom = e.Root, env.Now(), engine.Never
		maps.DeleteFunc(e.balls, func(ref blocks.Ref, _ *snow.Snowball[blocks.Ref]) bool {
			_, descends := e.Path(ref)
			return !descends
		})
	}
}
