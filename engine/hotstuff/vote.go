package hotstuff

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
)

// onProposal keeps the first block of each round. It is never too early for
// one, since its warrant brings this member to its round.
func (h *hotstuff) onProposal(env engine.Env, leader engine.ID, m proposal) {
	h.learn(env, leader, m.warrant)
	h.archive.Saw(env, leader, m.committed)
	if leader == h.c.Self {
		h.onVote(env, m.vote)
		return
	}
	if !h.witness(env, m.vote) {
		return
	}
	b := &block{ref: ref{m.header.round, m.header.parent.height + 1, m.vote.Digest}, header: m.header, payload: m.payload}
	switch {
	case b.round < h.round() || !h.c.IsVoter(h.c.Self):
	case b.ref == h.promises.voted:
		env.Note(branchVoteRepeated)
		env.Send(vote{h.c.Sign(voteClaim(b.ref))}, leader)
	default:
		h.offered = &m
	}
	h.keep(env, b)
}

// voteIfReady votes for this round's proposal, once the member has all its ancestors.
func (h *hotstuff) voteIfReady(env engine.Env) {
	m := h.offered
	if m == nil || !h.promises.mayVote(m.header.round) {
		return
	}
	if b := m.header.ref(); h.tree.whole(b) && !h.tree.passed(b) {
		h.offered = nil
		h.commitBy(env, m.warrant.qc)
		env.Send(vote{h.voteFor(env, b)}, m.vote.Signer)
	}
}

// voteFor signs a vote, which must wait for the journal before it leaves.
func (h *hotstuff) voteFor(env engine.Env, b ref) bft.Vote {
	h.promises.voted = b
	h.saveBranch(env, b)
	h.saveState(env)
	return h.c.Sign(voteClaim(b))
}

type tally struct {
	round round
	*bft.Tally
}

// tally returns the votes of a round, or nil unless it is one of the latest.
func (h *hotstuff) tally(r round) *bft.Tally {
	const kept = round(len(h.tallies))
	if r > h.round() || r+kept <= h.round() {
		return nil
	}
	t := &h.tallies[r%kept]
	if t.round != r {
		*t = tally{r, h.c.NewTally(slot(voteKind, r))}
	}
	return t.Tally
}

// witness records a vote, be it alone, in a proposal or in a QC, and accuses a
// signer who has made two. It reports whether the vote is the one on record.
func (h *hotstuff) witness(env engine.Env, v bft.Vote) bool {
	t := h.tally(round(v.Round))
	if t == nil {
		return false
	}
	t.Add(env, v)
	first, _ := t.Vote(v.Signer)
	return first.Digest == v.Digest
}
