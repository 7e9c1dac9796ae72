package kv

import (
	"sync"
	"time"

	"github.com/synod/synod/machine"
)

const (
	// stepEvery is how often a timer looks for new leases, and the least time between its probes.
	stepEvery = 100 * time.Millisecond
	// margin is added to every TTL, for clocks that run a little fast.
	margin = 100 * time.Millisecond
	// A command or a step that is late by stall shows an outage.
	stall = 500 * time.Millisecond
	// After an outage holders have grace in which to renew. One generation of a
	// lease gets it maxGraces times, so that a string of outages cannot keep it alive.
	grace     = time.Second
	maxGraces = 3
	// revoteAfter is when a vote is cast again, if its lease is still there.
	revoteAfter = time.Second
	// tokensEvery is how often a timer looks for tokens to renew.
	tokensEvery = 500 * time.Millisecond
	// The time between a member's tally entries doubles from the first to the last of these,
	// so that even a member which never runs for long records some.
	firstTally, lastTally = 250 * time.Millisecond, 4 * time.Second
	// The bounds of [LeaseTimer.Patience].
	leastPatience, mostPatience = 3 * time.Second, 5 * time.Minute
)

// A LeaseTimer counts down the leases on one member's clock, and votes to end
// those that run out. A countdown starts when the member sees the grant or the
// renewal applied, which is after the holder sent it.
//
// A vote cannot be recalled: one that is proposed just as an outage begins
// commits when it ends, ahead of any renewal. So a timer first proposes an empty
// vote as a probe, and then votes only on leases that ran out before that. If
// the probe is slow, there was an outage, and the holders get their grace.
type LeaseTimer struct {
	store *Store
	self  machine.MemberID
	clock func() time.Duration

	mu sync.Mutex
	countdowns
	tallyDue   time.Duration
	tallyEvery time.Duration
	tallied    bool // a tally entry has gone out since the last vote
	tokensDue  time.Duration
	renewing   bool // the latest command renewed tokens

	expected time.Duration // when the next step was asked for
	cutOff   bool          // the member could not commit at the last step
	troubled bool          // the last command failed
	waiting  bool          // a command is out
	voting   bool          // it holds ballots, and so is no probe
	sent     time.Duration // when the latest was
	took     time.Duration // how long the host tried with the one before
	probed   time.Duration // when the latest probe was
	proven   time.Duration // the cluster has committed a probe that was sent at this time
}

// NewLeaseTimer returns the timer for one run of the member that holds s.
// The clock is the host's monotonic one, and starts near zero.
func (s *Store) NewLeaseTimer(self machine.MemberID, clock func() time.Duration) *LeaseTimer {
	now := clock()
	return &LeaseTimer{
		store: s, self: self, clock: clock, cutOff: true, probed: now - stepEvery, proven: now - stepEvery,
		tallyDue: now, tallyEvery: firstTally,
		countdowns: countdowns{index: make(map[int64]int), tallySeen: now, graceEnd: now},
	}
}

// Step returns a command to propose, or nil, and how long to wait for the next step.
// It may be called sooner. canCommit says whether the member knows of a leader.
//
// The host reports each command's outcome to Done, within [LeaseTimer.Patience],
// and then steps again. Until then it gets no other command. It should still
// step, or the countdowns of new leases start late.
func (t *LeaseTimer) Step(canCommit bool) (command []byte, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, now := t.look()
	if canCommit && (t.cutOff || !t.waiting && now-t.expected > stall) {
		t.giveGrace(now)
	}
	t.cutOff = !canCommit
	// A member that is overloaded refuses a command at once, and would be asked again without end.
	if canCommit && !t.waiting && (!t.troubled || now-t.sent >= stepEvery) {
		if command, t.voting = t.choose(s, now); command != nil {
			t.waiting, t.sent = true, now
		}
	}
	t.expected = now + stepEvery
	return command, stepEvery
}

// look reads the state before the clock. In the other order, a pause between
// the two would start a countdown before its lease was granted.
func (t *LeaseTimer) look() (s *state, now time.Duration) {
	s = t.store.freeze()
	now = t.clock()
	t.observe(s, t.self, now)
	return s, now
}

func (t *LeaseTimer) choose(s *state, now time.Duration) (command []byte, voting bool) {
	// Never twice running, or where commands are slow nothing else would have its turn.
	if now >= t.tokensDue && !t.renewing {
		t.tokensDue, command = now+tokensEvery, t.tokensInUse(s, now)
	}
	if t.renewing = command != nil; t.renewing {
		return command, false
	}
	// Where commands are slow a tally entry is always due, so the two take turns.
	tally := now >= t.tallyDue && now > t.tallySeen && s.leases.Summary().Items > 0
	if !tally || t.tallied {
		if ballots := t.lapsed(s, t.proven, now); len(ballots) > 0 {
			t.tallied = false
			return encodeVote(ballots), true
		}
	}
	if tally {
		t.tallied = true
		t.tallyDue, t.tallyEvery = now+t.tallyEvery, min(2*t.tallyEvery, lastTally)
		return encodeTallyEntry(t.tally.entries, now-t.tallySeen, t.seen), false
	}
	if t.earliest <= now && now-t.probed >= stepEvery {
		t.probed = now
		return encodeVote(nil), false
	}
	return nil, false
}

// Patience is how long the host tries with a command. It grows with the time that
// the last one took: under any fixed limit, no lease would end in a slower cluster.
func (t *LeaseTimer) Patience() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return min(max(2*t.took, leastPatience), mostPatience)
}

// Done reports whether the last command is known to have been applied.
func (t *LeaseTimer) Done(applied bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.clock()
	if applied && !t.voting {
		t.proven = t.sent
	}
	if applied && (t.troubled || now-t.sent > stall) {
		t.giveGrace(now)
	}
	t.waiting, t.troubled, t.expected, t.took = false, !applied, now, now-t.sent
}

// secondsLeft answers from this member's state and clock, with 0 if the lease has ended.
func (t *LeaseTimer) secondsLeft(id int64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, now := t.look()
	l := s.granted(id)
	if l == nil {
		return 0
	}
	// Rounded down. The lease began before this member saw it.
	return max(0, l.ttl-1-int64((now-t.all[t.index[id]].began)/time.Second))
}
