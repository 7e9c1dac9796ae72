package pbft

import (
	"time"

	"github.com/synod/synod/engine"
)

// maxDoublings bounds the growth of the timer, so that a cluster comes back
// soon after a long outage.
const maxDoublings = 4

// A timer decides when to give up on a view.
type timer struct {
	// The first three are [engine.Never] while what they date is not so.

	// since is when the view began or, before that, when a quorum had asked for it.
	since engine.Time
	// connected is since when a quorum has been in reach.
	connected engine.Time
	// broken is since when the installed view has had no working primary.
	broken engine.Time
	// behind says that a stable checkpoint is past what this member has executed.
	// caughtUp is when that last ended, counting once for each oldest batch.
	behind   bool
	caughtUp engine.Time
	// failures counts the views given up, and calm is since when batches have been prompt.
	failures int
	calm     engine.Time
	// alarm is when the engine expects its next input, at the latest.
	alarm engine.Time
}

// workingPrimary returns the primary of the installed view, provided that it
// and a quorum are in reach and have not left. If not, it returns Nobody.
func (p *pbft) workingPrimary() engine.ID {
	present := p.archive.Reachable() &^ p.past(p.installed)
	if primary := p.primary(p.installed); present.Has(primary) && p.IsQuorum(present) {
		return primary
	}
	return engine.Nobody
}

// watch brings the timer's dates up to the present.
func (p *pbft) watch(env engine.Env) {
	t, now := &p.timer, env.Now()
	date := func(since *engine.Time, holds bool) {
		if *since = min(*since, now); !holds {
			*since = engine.Never
		}
	}
	date(&t.connected, p.IsQuorum(p.archive.Reachable()))
	date(&t.broken, p.workingPrimary() == engine.Nobody)
	if now.Sub(t.alarm) > p.Timeout/2 {
		// This member was paused, which is not the primary's fault.
		t.connected = max(t.connected, now)
	}
	// Nor is the time that it took to catch up. But a censor could make members
	// lag by turns, so that excuse is good only once.
	behind := p.last() < p.low()
	if t.behind && !behind && t.caughtUp < p.pool.WaitingSince() {
		t.caughtUp = now
	}
	t.behind = behind
	p.relax(now)
}

// patience doubles with each view after the first that fails.
func (p *pbft) patience() time.Duration {
	return p.Timeout << max(p.timer.failures-1, 0)
}

// expiry is when this member gives up on its view. There is no going back, so
// it does not while it is cut off, or knows that it is the one behind.
func (p *pbft) expiry() engine.Time {
	t, patience := &p.timer, p.patience()
	start := max(t.since, t.connected)
	switch {
	case start == engine.Never || !p.IsVoter(p.Self):
		return engine.Never
	case p.changing() && !p.archive.Reachable().Has(p.primary(p.view)):
		return start.Add(patience / 4)
	case p.changing():
		return start.Add(patience)
	}
	expiry := engine.Never
	// The wait is that of the oldest batch, so to commit others does not save a censor.
	if waiting := p.pool.WaitingSince(); waiting != engine.Never && !t.behind {
		expiry = max(start, waiting, t.caughtUp).Add(patience)
	}
	switch {
	case t.broken == engine.Never:
		return expiry
	case t.broken > start:
		return min(expiry, t.broken.Add(patience/4))
	}
	// The view has yet to be seen working: its links may still be coming up.
	return min(expiry, start.Add(patience))
}

// relax halves the timer for each of its lengths in which no batch has waited a
// quarter of it. One prompt request shows nothing: the first of a queue always is.
func (p *pbft) relax(now engine.Time) {
	t := &p.timer
	if p.changing() || now.Sub(p.pool.WaitingSince()) >= p.patience()/4 {
		t.calm = now
	}
	for t.calm = max(t.calm, min(t.since, now)); t.failures > 0 && now.Sub(t.calm) >= p.patience(); t.failures-- {
		t.calm = t.calm.Add(p.patience())
	}
}
