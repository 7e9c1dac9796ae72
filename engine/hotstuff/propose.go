package hotstuff

import (
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
)

// leading is what a leader keeps in one round.
type leading struct {
	// proposed waits for votes. It is sent again at resendAt.
	proposed *proposal
	resendAt engine.Time
	// certified says that the member has made a QC which it has not yet sent.
	certified bool
}

// leadAt is when lead is next due. What is due now still waits for the inputs
// at hand, whose batches then share one block.
func (h *hotstuff) leadAt(env engine.Env) engine.Time {
	switch {
	case h.leading.certified || h.shouldPropose():
		return env.Now()
	case h.leading.proposed != nil && !h.hasTimedOut() && !h.pool.Empty():
		return h.leading.resendAt
	}
	return engine.Never
}

func (h *hotstuff) lead(env engine.Env) {
	switch {
	case h.shouldPropose():
		h.propose(env)
	case h.leading.certified:
		// The turn is over, or there is nothing more to order.
		env.SendEarly(advance{h.high}, h.c.Peers...)
	case h.leadAt(env) <= env.Now():
		env.Note(branchProposalResent)
		voted := h.tally(h.round()).Voters()
		h.sendProposal(env, slices.DeleteFunc(slices.Clone(h.c.Voters), voted.Has))
	}
	h.leading.certified = false
}

// shouldPropose is true while any batch is uncommitted, since a block commits
// only beneath a later one. After that the chain rests.
func (h *hotstuff) shouldPropose() bool {
	tip := h.high.qc.ref
	if h.leader() != h.c.Self || !h.promises.mayVote(h.round()) || !h.tree.whole(tip) {
		return false
	}
	for b := range h.tree.branch(tip) {
		if b.payload.Len() > 0 {
			return true
		}
	}
	return !h.pool.Empty()
}

func (h *hotstuff) propose(env engine.Env) {
	h.pool.Unreserve()
	for b := range h.tree.branch(h.high.qc.ref) {
		h.pool.Reserve(b.payload)
	}
	b := newBlock(h.round(), h.high.qc.ref, h.pool.PeekWide())
	h.tree.add(b)
	h.leading.proposed = &proposal{
		warrant: h.high, header: b.header, payload: b.payload, vote: h.voteFor(env, b.ref), committed: h.tree.root.height,
	}
	h.sendProposal(env, h.c.Everyone)
}

func (h *hotstuff) sendProposal(env engine.Env, to []engine.ID) {
	env.Send(*h.leading.proposed, to...)
	h.leading.resendAt = env.Now().Add(h.c.Timeout / 4)
}

// onVote makes a QC of a quorum's votes for this member's proposal.
func (h *hotstuff) onVote(env engine.Env, v bft.Vote) {
	h.witness(env, v)
	p := h.leading.proposed
	if p == nil {
		return
	}
	if votes, ok := h.tally(h.round()).Certificate(); ok && votes.Claim == p.vote.Claim {
		h.learn(env, h.c.Self, warrant{qc: quorumCert{p.header.ref(), p.header, votes}})
		h.leading.certified = true
	}
}
