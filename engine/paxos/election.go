package paxos

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
)

// campaign asks who would promise to this member. Asking changes nobody's promise.
func (p *paxos) campaign(env engine.Env) {
	if p.role != canvasser {
		p.stepDown(env)
		p.canvass = cft.Canvass[ballot]{}
	}
	if p.MayCanvass(env) {
		p.role = canvasser
		env.SendEarly(canvass{p.promised, p.Log.Committed()}, p.Others...)
		p.onSupport(env, p.Self, support{p.promised})
	}
}

func (p *paxos) onCanvass(env engine.Env, from engine.ID, m canvass) {
	if p.Defends(env, from, m.promised >= p.promised) || p.role == candidate || p.role == leader {
		env.Note(branchLeaderDefended)
	} else if p.CanLevel(m.commit) {
		env.SendEarly(support{p.promised}, from)
	}
}

func (p *paxos) onSupport(env engine.Env, from engine.ID, m support) {
	if p.role != canvasser {
		return
	}
	if highest, carried := p.canvass.Add(env, p.Group, from, m.promised); carried {
		p.stand(env, max(highest, p.promised))
	}
}

// follow reports whether a message from the leader of b may be acted on, and if
// so takes it as a sign of life.
func (p *paxos) follow(env engine.Env, from engine.ID, b ballot) bool {
	if !p.honours(env, from, b) {
		return false
	}
	if p.role != follower {
		p.stepDown(env)
	}
	// Accepting raises the promise. Otherwise a late accept of a lower ballot could
	// overwrite this member's vote for a value that was chosen.
	p.raisePromise(env, b)
	p.Follow(env, from)
	return true
}

// honours reports whether b is at or above the promise, and tells its owner if not.
func (p *paxos) honours(env engine.Env, from engine.ID, b ballot) bool {
	if b < p.promised && from != p.Self {
		env.SendEarly(preempted{p.promised}, from)
	}
	return b >= p.promised
}

func (p *paxos) onPreempted(env engine.Env, m preempted) {
	if m.ballot > p.promised && (p.role == candidate || p.role == leader) {
		env.Note(branchPreempted)
		p.raisePromise(env, m.ballot)
	}
}

// stepDown gives up any claim to a ballot, for good.
func (p *paxos) stepDown(env engine.Env) {
	p.StepDown(env, p.role != follower)
	p.role, p.phase1, p.tally = follower, nil, nil
}

func (p *paxos) Suspect(env engine.Env, peer engine.ID) {
	defer p.Timer.Arm(env)
	if p.Distrust(env, peer) {
		env.Note(branchLeaderSuspected)
	}
}

// Transfer need not wait for the successor to draw level: phase 1 sees to that.
func (p *paxos) Transfer(env engine.Env, to engine.ID) {
	if p.role == leader && p.Lead.MaySucceed(env, to) {
		env.SendEarly(takeOver{p.promised}, to)
	}
}

// onTakeOver skips the canvass, which the leader's followers would refuse.
func (p *paxos) onTakeOver(env engine.Env, m takeOver) {
	if m.ballot >= p.promised && p.Votes(p.Self) {
		env.Note(branchTransfer)
		p.stand(env, m.ballot)
	}
}
