package hotstuff

import (
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
)

// The pacemaker ends a turn whose leader keeps a batch waiting. Its timer runs
// only while some batch waits, and commits of other batches do not restart it,
// so it treats a leader that censors as it does one that has crashed.
type pacemaker struct {
	enteredAt engine.Time
	// timeouts are those of the present turn.
	timeouts *bft.Tally
	// repeatAt is when to send this member's timeout again.
	repeatAt engine.Time
	// repeats counts the times that it has had to, in this round.
	repeats int

	// failures counts the turns that were lately waited out, the last at failedAt.
	failures int
	failedAt engine.Time
}

// After so many repeats of a timeout, a member reports that the cluster cannot commit.
const stalledRepeats = 3

// learn takes in a warrant, which may move the member on to a later round.
func (h *hotstuff) learn(env engine.Env, from engine.ID, w warrant) {
	was := h.round()
	h.high = h.high.with(w)
	if h.round() > was {
		h.offered, h.leading.proposed, h.pacemaker.repeats = nil, nil, 0
	}
	if h.round().turn() > was.turn() {
		h.judgeTurn(env, was)
		h.beginTurn(env)
		// The last leader may have told everyone but the next, to have it blamed.
		if next := h.leader(); next != h.c.Self && next != from {
			env.SendEarly(advance{h.high}, next)
		}
	}
	for v := range w.qc.votes.Votes {
		h.witness(env, v)
	}
	if w.qc.header.commitsParent() && w.qc.round > h.decisive.round {
		h.decisive = w.qc
		h.commitBy(env, w.qc)
	}
}

func (h *hotstuff) beginTurn(env engine.Env) {
	h.pacemaker.enteredAt = env.Now()
	h.pacemaker.timeouts = h.c.NewTally(slot(timeoutKind, h.round().endOfTurn()))
}

// judgeTurn follows the end of the turn that round r was in.
func (h *hotstuff) judgeTurn(env engine.Env, r round) {
	p, since := &h.pacemaker, h.pool.WaitingSince()
	switch end := r.endOfTurn(); {
	case h.high.qc.round == end:
		h.reputation.completed(r)
		// A liar must not be able to keep timers short with turns that order nothing.
		if since >= p.failedAt {
			p.failures /= 2
		}
	case h.high.tc.round == end && env.Now().Sub(max(since, p.enteredAt)) >= h.c.Timeout/2:
		env.Note(branchTurnFailed)
		h.reputation.failed(r)
		p.failures, p.failedAt = p.failures+1, env.Now()
	}
}

func (h *hotstuff) hasTimedOut() bool { return h.promises.timedOut >= h.round() }

// deadline says when to give up on the present turn, and why.
func (h *hotstuff) deadline() (engine.Time, engine.Branch) {
	p, since := &h.pacemaker, h.pool.WaitingSince()
	if since == engine.Never || !h.c.IsVoter(h.c.Self) {
		return engine.Never, ""
	}
	start, leads := max(since, p.enteredAt), h.leader() == h.c.Self
	// Each failure adds a timeout, so in the end a leader has the time that it needs.
	patience := h.c.Timeout * time.Duration(1+p.failures)
	switch {
	case h.hasTimedOut():
		return p.repeatAt, branchTimeoutRepeated
	case h.reputation.absent.Has(h.leader()):
		return start, branchLeaderAbsent
	case h.reputation.benched(h.round()) && start.Sub(since) < h.c.Timeout:
		// The bench may be mistaken, so it does not count once a batch is overdue.
		return start, branchLeaderBenched
	case leads && !h.promises.mayVote(h.round()) && h.leading.proposed == nil:
		return start, branchLeaderRestarted
	case leads && !h.tree.whole(h.high.qc.ref):
		return start.Add(patience / 4), branchLeaderBehind
	}
	return start.Add(patience), branchTimerExpired
}

func (h *hotstuff) paceAt() engine.Time {
	at, _ := h.deadline()
	return at
}

func (h *hotstuff) pace(env engine.Env) {
	at, why := h.deadline()
	if at > env.Now() {
		return
	}
	switch why {
	case branchTimerExpired:
		h.suspect(env, h.leader())
	case branchTimeoutRepeated:
		h.pacemaker.repeats++
	}
	h.timeOut(env, why)
}

// timeOut ends this member's voting in the present turn, and says so to all.
// When repeated, it signs the same report, though it may by then have a higher QC.
func (h *hotstuff) timeOut(env engine.Env, why engine.Branch) {
	env.Note(why)
	p := &h.promises
	if !h.hasTimedOut() {
		p.timedOut, p.reported = h.round().endOfTurn(), h.high.qc.round
		h.saveState(env)
	}
	env.Send(timeout{h.high, h.c.Sign(timeoutClaim(p.timedOut, p.reported))}, h.c.Everyone...)
	h.pacemaker.repeatAt = env.Now().Add(h.c.Timeout / 2)
}

func (h *hotstuff) onTimeout(env engine.Env, from engine.ID, m timeout) {
	h.learn(env, from, m.warrant)
	end, timeouts := h.round().endOfTurn(), h.pacemaker.timeouts
	if round(m.vote.Round) < end {
		if from != h.c.Self {
			env.Note(branchStaleTimeout)
			env.SendEarly(advance{h.high}, from)
		}
		return
	}
	timeouts.Add(env, m.vote)
	switch gone := timeouts.Voters(); {
	case h.c.IsQuorum(gone):
		tc := timeoutCert{round: end}
		for _, id := range h.c.Voters {
			if t, ok := timeouts.Vote(id); ok {
				tc.timeouts = append(tc.timeouts, t)
			}
		}
		h.joinTimeout(env)
		h.learn(env, h.c.Self, warrant{h.high.qc, tc})
	case h.c.HasHonest(gone) || gone.Has(h.leader()):
		h.joinTimeout(env)
	}
}

// joinTimeout gives up on a turn that can certify nothing more. Others may need
// this member's timeout for their TC, even if it has a TC of its own.
func (h *hotstuff) joinTimeout(env engine.Env) {
	if h.c.IsVoter(h.c.Self) && !h.hasTimedOut() {
		h.timeOut(env, branchTimeoutJoined)
	}
}
