package pbft

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/quorum"
)

// changeView gives up every view below v, for good, and tells the others what
// this member has prepared.
func (p *pbft) changeView(env engine.Env, v view) {
	proof := &evidence{stable: p.stable}
	for _, s := range p.log.above(p.low()) {
		if exists(s.prepared) {
			proof.prepared = append(proof.prepared, s.prepared)
		}
	}
	m := viewChange{p.signReport(v, proof.summary()), proof}
	p.view, p.changes[p.Self] = v, m
	p.saveMessage(env, m)
	for _, id := range p.Peers {
		p.sendViewChange(env, id)
		p.unsure.Add(id)
	}
	p.timer.failures = min(p.timer.failures, maxDoublings) + 1
	p.timer.since, p.stalled = engine.Never, retry{}
	p.countViewChanges(env)
}

func (g group) signReport(v view, s summary) report {
	return report{g.Sign(engine.Claim{Slot: at(viewChangeClaim, 0, v), Digest: s.digest()}), s}
}

// sendViewChange spares all but the new primary the certificates, which only it needs.
func (p *pbft) sendViewChange(env engine.Env, to engine.ID) {
	m := p.changes[p.Self]
	if to != p.primary(p.view) {
		m.evidence = nil
	}
	env.Send(m, to)
}

func (p *pbft) onViewChange(env engine.Env, m viewChange) {
	known := &p.changes[m.Signer]
	if m.view() == known.view() {
		accuseIfTwoFaced(env, known.Vote, m.Vote)
	}
	if m.view() <= known.view() {
		return
	}
	*known = m
	// Liars alone cannot force a change, and one that an honest member wants
	// need not wait for this member's timer.
	v := quorum.Reached(p.Weights, p.Lying+1, func(id engine.ID) view { return p.changes[id].view() })
	if v > p.view && p.IsVoter(p.Self) {
		env.Note(branchJoin)
		p.changeView(env, v)
	} else {
		p.countViewChanges(env)
	}
}

// past returns the members that are known to have given up view v.
func (p *pbft) past(v view) (s quorum.Set) {
	for _, id := range p.Voters {
		if p.changes[id].view() > v {
			s.Add(id)
		}
	}
	return s
}

// countViewChanges starts the timer only once a quorum has come this far. So a
// member that is alone waits for the rest, and does not run ahead of them.
func (p *pbft) countViewChanges(env engine.Env) {
	if !p.changing() || !p.IsQuorum(p.past(p.view-1)) {
		return
	}
	p.timer.since = min(p.timer.since, env.Now())
	if p.primary(p.view) == p.Self {
		p.announceView(env)
	}
}

// accuseIfTwoFaced compares two statements of one member for one view.
func accuseIfTwoFaced(env engine.Env, a, b bft.Vote) {
	if a.Digest != b.Digest {
		env.Accuse(a.Against(b))
	}
}
