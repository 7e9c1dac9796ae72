package kv

import (
	"math/rand/v2"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/synod/synod/machine"
)

type clock struct{ now time.Duration }

func (c *clock) read() time.Duration { return c.now }

// A timed is three members' lease timers, on one store and a clock that the test moves.
type timed struct {
	*fixture
	clock
	members [3]timedMember
	// While stalled nothing commits. While leaderless the members know that, too.
	stalled, leaderless bool
	commands            int
}

type timedMember struct {
	*LeaseTimer // nil while the member is down
	stepAt      time.Duration
	out         []byte
}

// tick is also how long a command takes to commit.
const tick = 10 * time.Millisecond

func newTimed(t *testing.T) *timed {
	c := &timed{fixture: newFixture(t, DefaultLimits())}
	c.restartAll()
	c.run(2 * time.Second)
	return c
}

// restart gives a member a new clock, which runs at a multiple of the true speed.
func (c *timed) restart(i int, speed time.Duration) {
	born := c.now
	c.members[i] = timedMember{LeaseTimer: c.NewLeaseTimer(threeMembers.Members[i], func() time.Duration { return (c.now - born) * speed })}
}

func (c *timed) restartAll() {
	for i := range c.members {
		c.restart(i, 1)
	}
}

func (c *timed) run(d time.Duration) {
	for end := c.now + d; c.now < end; {
		c.now += tick
		for i := range c.members {
			m := &c.members[i]
			if m.out != nil && !c.stalled && !c.leaderless {
				c.apply(threeMembers.Members[i], m.out)
				m.Done(true)
				m.out, m.stepAt = nil, c.now
			}
			if m.LeaseTimer == nil || m.stepAt > c.now {
				continue
			}
			command, wait := m.Step(!c.leaderless)
			if m.stepAt = c.now + wait; command != nil {
				m.out = command
				c.commands++
			}
		}
	}
}

func (c *timed) grant(id, ttl int64) { c.do(&pb.LeaseGrantRequest{ID: id, TTL: ttl}) }

// wantEnd runs until no lease is left, which must be within a stretch of time from now.
func (c *timed) wantEnd(least, most time.Duration, meanwhile func()) {
	c.t.Helper()
	start, leases := c.now, c.Stats().Leases
	for c.Stats().Leases > 0 && c.now-start <= most {
		if meanwhile(); c.now-start < least && c.Stats().Leases < leases {
			c.t.Fatalf("a lease ended after %v, before %v", c.now-start, least)
		}
	}
	if c.now-start > most {
		c.t.Fatalf("leases were left after %v", most)
	}
}

func (c *timed) idle() { c.run(tick) }

func TestALeaseEndsWithinHalfASecondAfterItsTTL(t *testing.T) {
	c, random := newTimed(t), rand.New(rand.NewPCG(1, 0))
	for range 100 {
		ttl := 2 + random.Int64N(20)
		c.grant(1, ttl)
		for range random.IntN(3) {
			c.run(time.Duration(random.Int64N(ttl * int64(time.Second))))
			c.apply(1, EncodeRenewals(1))
		}
		c.wantEnd(time.Duration(ttl)*time.Second, time.Duration(ttl)*time.Second+time.Second/2, c.idle)
		c.run(time.Duration(random.IntN(20)) * tick)
	}
	c.run(2 * time.Second)
	c.commands = 0
	if c.run(time.Minute); c.commands > 0 {
		t.Fatalf("with no leases the timers proposed %d commands", c.commands)
	}
}

func TestManyLeasesEndTogether(t *testing.T) {
	c := newTimed(t)
	for range 10_000 {
		c.grant(0, 5)
	}
	c.wantEnd(5*time.Second, 5500*time.Millisecond, c.idle)
	if c.commands > 100 {
		t.Fatalf("that took %d commands", c.commands)
	}
}

func TestOneWrongClockDecidesNothing(t *testing.T) {
	for _, speed := range []time.Duration{0, 100} {
		c := newTimed(t)
		c.restart(0, speed)
		c.grant(1, 10)
		c.wantEnd(10*time.Second, 11*time.Second, c.idle)
	}
}

func TestOnlyFreshVotesOfDistinctMembersCount(t *testing.T) {
	f := newFixture(t, DefaultLimits())
	vote := func(generation machine.Position, wantLeases int, voters ...machine.MemberID) {
		t.Helper()
		for _, voter := range voters {
			f.apply(voter, encodeVote([]ballot{{7, generation}}))
		}
		if got := f.Stats().Leases; got != wantLeases {
			t.Fatalf("%d leases are left", got)
		}
	}
	f.do(&pb.LeaseGrantRequest{ID: 7})
	vote(1, 1, 1, 1, 9)
	f.apply(1, EncodeRenewals(7))
	renewed := f.position
	vote(1, 1, 2, 3)
	vote(renewed, 1, 2)
	vote(renewed, 0, 3)
	f.do(&pb.LeaseGrantRequest{ID: 7})
	vote(renewed, 1, 1, 2, 3)
}

func TestHoldersHaveGraceAfterAnOutage(t *testing.T) {
	for name, outage := range map[string]func(*timed){
		"noticed":   func(c *timed) { c.leaderless = true; c.run(10 * time.Second); c.leaderless = false },
		"unnoticed": func(c *timed) { c.stalled = true; c.run(10 * time.Second); c.stalled = false },
		"paused":    func(c *timed) { c.now += 10 * time.Second },
		"restarted": func(c *timed) { c.now += 10 * time.Second; c.restartAll() },
	} {
		t.Run(name, func(t *testing.T) {
			c := newTimed(t)
			c.grant(1, 5)
			c.run(4900 * time.Millisecond)
			outage(c)
			c.wantEnd(grace, 2*time.Second, c.idle)
		})
	}
}

func TestAStringOfOutagesCannotKeepALeaseAlive(t *testing.T) {
	c := newTimed(t)
	c.grant(1, 5)
	c.wantEnd(5*time.Second, 6*time.Second+maxGraces*grace, func() {
		c.leaderless = c.now%(700*time.Millisecond) < 200*time.Millisecond
		c.idle()
	})
}

func TestRestartsCannotKeepALeaseAlive(t *testing.T) {
	for _, every := range []time.Duration{2 * time.Second, 7 * time.Second, 30 * time.Second} {
		c := newTimed(t)
		c.grant(1, 60)
		c.wantEnd(time.Minute, 2*time.Minute, func() {
			if c.idle(); c.now%every == 0 {
				c.restoreFrom(c.fixture)
				c.restartAll()
			}
		})
	}
}

func TestARestartAddsLittleToACountdown(t *testing.T) {
	for after := time.Second; after < 30*time.Second; after += 700 * time.Millisecond {
		c := newTimed(t)
		c.grant(2, 1000)
		c.run(10 * time.Second)
		c.grant(1, 30)
		c.run(after)
		c.do(&pb.LeaseRevokeRequest{ID: 2})
		c.restartAll()
		c.wantEnd(30*time.Second-after, 31*time.Second-after+2*lastTally, c.idle)
	}
}

func TestTimeToLive(t *testing.T) {
	c := newTimed(t)
	c.grant(1, 10)
	c.grant(2, maxTTL)
	c.do(&pb.PutRequest{Key: []byte("a"), Lease: 1})
	c.run(3500 * time.Millisecond)
	for id, want := range map[int64]int64{1: 6, 2: maxTTL - 4, 3: -1} {
		got, err := c.TimeToLive(&pb.LeaseTimeToLiveRequest{ID: id, Keys: true}, c.members[0].LeaseTimer)
		check(t, err)
		if got.TTL != want || (len(got.Keys) == 1) != (id == 1) {
			t.Errorf("got %v, want a TTL of %d", got, want)
		}
	}
}

func TestALeaseEndsThoughEveryCommandIsSlow(t *testing.T) {
	c := newTimed(t)
	c.grant(1, 2)
	c.stalled = true
	c.wantEnd(2*time.Second, time.Minute, func() {
		for i := range c.members {
			c.run(lastTally / 2)
			if m := &c.members[i]; m.out != nil {
				c.apply(threeMembers.Members[i], m.out)
				c.run(stepEvery) // the member sees its command applied before it has the answer
				m.Done(true)
				m.out = nil
			}
		}
	})
}

func TestALeaseEndsThoughNoCommandIsAnsweredInTheUsualTime(t *testing.T) {
	const latency = 5 * leastPatience
	c := newTimed(t)
	c.grant(1, 2)
	c.stalled = true
	c.wantEnd(2*time.Second, 5*time.Minute, func() {
		c.idle()
		for i := range c.members {
			m := &c.members[i]
			if waited := m.clock() - m.sent; m.out != nil && waited >= min(latency, m.Patience()) {
				c.apply(threeMembers.Members[i], m.out)
				m.Done(waited >= latency)
				m.out = nil
			}
		}
	})
}

func TestATimerPausesAfterARefusal(t *testing.T) {
	c := newTimed(t)
	c.grant(1, 2)
	timer := c.members[0]
	timer.Step(true)
	timer.Done(true)
	c.now += 10 * time.Second
	// The grace that follows such a gap, and the probe that precedes a vote.
	for range 30 {
		c.now += stepEvery
		command, _ := timer.Step(true)
		if command != nil && timer.voting {
			timer.Done(false)
			if again, _ := timer.Step(true); again != nil {
				t.Fatal("a vote that was refused is tried again at once")
			}
			return
		} else if command != nil {
			timer.Done(true)
		}
	}
	t.Fatal("the timer never voted")
}
