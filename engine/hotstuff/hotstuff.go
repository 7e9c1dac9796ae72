package hotstuff

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
)

// Protocol returns HotStuff.
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "hotstuff" }

func (protocol) Model(total engine.Weight) engine.Model {
	return bft.Model(total, "certain, once a block and its child in the next round each have a quorum's votes")
}

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	c := newCommittee(cfg)
	h := &hotstuff{
		c: c, pool: c.NewPool(), archive: c.NewArchive(), reputation: newReputation(c),
		fetching: fetching{source: cfg.Self, fetchAt: engine.Never},
	}
	return h, c.decode
}

// hotstuff is one member's engine.
type hotstuff struct {
	c       committee
	pool    *bft.Pool
	archive *bft.Archive

	// These two are journaled before each vote or timeout. The warrant has the
	// highest QC that the member knows, and says which round it is in.
	promises promises
	high     warrant

	tree tree
	// decisive is the highest QC that commits a block, which may have yet to arrive.
	decisive quorumCert
	// offered is this round's proposal, until the member has voted for it.
	offered *proposal
	// tallies holds the votes seen in the latest rounds.
	tallies [2 * turnRounds]tally

	leading    leading
	pacemaker  pacemaker
	reputation reputation
	fetching   fetching
}

func (h *hotstuff) round() round { return h.high.round() }

func (h *hotstuff) leader() engine.ID { return h.c.leader(h.round()) }

func (h *hotstuff) Submit(env engine.Env, b engine.Batch) bool {
	defer h.proceed(env)
	return h.pool.Submit(env, b)
}

func (h *hotstuff) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer h.proceed(env)
	h.reputation.absent.Remove(from)
	switch m := m.(type) {
	case proposal:
		h.onProposal(env, from, m)
	case vote:
		h.onVote(env, m.Vote)
	case timeout:
		h.onTimeout(env, from, m)
	case advance:
		h.learn(env, from, m.warrant)
	case blockRequest:
		h.onBlockRequest(env, from, m)
	case blockReply:
		h.onBlockReply(env, m)
	case bft.Share:
		h.pool.Receive(env, from, m)
	case bft.ArchiveMessage:
		h.onDecisions(env, h.archive.Receive(env, from, m))
	}
}

func (h *hotstuff) Suspect(env engine.Env, peer engine.ID) {
	defer h.proceed(env)
	h.suspect(env, peer)
}

// suspect takes a peer to be absent. The archive then asks after it until it answers.
func (h *hotstuff) suspect(env engine.Env, peer engine.ID) {
	if peer != h.c.Self {
		h.reputation.absent.Add(peer)
		h.archive.Suspect(env, peer)
	}
}

func (h *hotstuff) Wake(env engine.Env) {
	defer h.proceed(env)
	h.pool.Wake(env)
	h.archive.Wake(env)
	h.lead(env)
	h.pace(env)
	h.fetch(env)
}

func (h *hotstuff) Done(env engine.Env, tag engine.Tag, records [][]byte) {
	h.archive.Done(env, tag, records)
}

// proceed ends each input, by doing whatever it has made possible.
func (h *hotstuff) proceed(env engine.Env) {
	h.commitBy(env, h.decisive)
	h.voteIfReady(env)
	h.planFetch(env)
	if h.archive.Trim() {
		h.release(env)
	}
	env.WakeAt(min(h.leadAt(env), h.paceAt(), h.fetching.fetchAt, h.pool.Deadline(), h.archive.Deadline()))
}

func (h *hotstuff) Status() engine.Status {
	s := engine.Status{
		Role: "replica", Leader: h.leader(), Rotates: true, Term: h.round().turn(),
		Appended: max(h.tree.root.height, h.promises.voted.height),
	}
	switch {
	case s.Leader == h.c.Self:
		s.Role = "leader"
	case !h.c.IsVoter(h.c.Self):
		s.Role = "learner"
	}
	switch up := h.archive.Reachable(); {
	case !h.c.IsQuorum(up), h.pacemaker.repeats >= stalledRepeats && !h.pool.Empty():
		s.Leader = engine.Nobody
	default:
		// An idle cluster stays in the turn of a member that is down. The next will take over.
		for r := h.round(); !up.Has(s.Leader); r += turnRounds {
			s.Leader = h.c.leader(r)
		}
	}
	return s
}
