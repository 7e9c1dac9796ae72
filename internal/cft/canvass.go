package cft

import "github.com/synod/synod/engine"

// A Canvass counts the members that have no leader either, and so would follow this one.
// Asking changes nobody's term, so a member that cannot win disturbs no one, however
// often it asks. The zero value is empty.
type Canvass[Term ~uint64] struct {
	support Poll
	highest Term
}

// Add records support, from a member in the given term. It returns the highest
// term of any supporter, and whether they are a majority.
func (c *Canvass[Term]) Add(env engine.Env, g *Group, from engine.ID, term Term) (highest Term, carried bool) {
	c.support.Add(env, from)
	c.highest = max(c.highest, term)
	return c.highest, c.support.Carried(env, g)
}

// MayCanvass reports whether this member has a vote, and if so plans its next canvass.
func (m *Member) MayCanvass(env engine.Env) bool {
	if m.Timer.Stop(); m.Votes(m.Self) {
		m.Timer.BackOff(env)
	}
	return m.Votes(m.Self)
}

// Defends takes note of a peer's canvass, and reports whether this member still trusts
// a leader. A peer whose term is current would not ask if it still led.
func (m *Member) Defends(env engine.Env, from engine.ID, current bool) bool {
	if current {
		m.Distrust(env, from)
	}
	return m.Timer.Trusted(env) != engine.Nobody
}

// Distrust prepares to succeed a peer, and reports true, if that is the one which leads or is trying to.
func (m *Member) Distrust(env engine.Env, peer engine.ID) bool {
	if peer != m.Timer.Trusted(env) {
		return false
	}
	m.LoseLeader(env)
	m.Timer.AwaitTurn(env, peer+1)
	return true
}

// CanLevel reports whether a canvasser with this commit index could draw level from this member's
// log. Any member could lead, but all would wait while one that is far behind downloads a
// checkpoint. The member that has committed most is never refused.
func (m *Member) CanLevel(commit engine.Index) bool { return commit >= m.Log.Checkpoint() }

// StepDown leaves this member with no leader. One that had a claim of its own canvasses after
// a random wait, unless a leader is heard from, so that rivals fall out of step.
func (m *Member) StepDown(env engine.Env, hadClaim bool) {
	if hadClaim {
		m.Timer.Stop()
		m.Timer.Hurry(env)
	}
	m.LoseLeader(env)
	m.Timer.StopTicking()
}
