package replica

import (
	"context"
	"strings"
	"testing"

	"github.com/synod/synod/engine"
)

// plain hides its engines' read barrier, and has each batch committed as often as it says.
type plain struct {
	engine.Protocol
	copies int
}

type plainEngine struct {
	engine.Engine
	copies int
}

func (p plain) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	e, decode := p.Protocol.New(cfg)
	return plainEngine{e, p.copies}, decode
}

func (e plainEngine) Submit(env engine.Env, b engine.Batch) bool {
	if !e.Engine.Submit(env, b) {
		return false
	}
	for range e.copies - 1 {
		e.Engine.Submit(env, b)
	}
	return true
}

func TestWriteInFlightOutlivesTheLeader(t *testing.T) {
	for delay := range 10 {
		g := newRig(t, 3)
		m := g.roles()
		history := m[1].write(nil, 1)
		c := m[1].propose("x")
		g.run(timeout / 100 * (1 << delay) / 64)
		m[0].crash()
		if g.succeeds(c); c.result != "2" {
			t.Fatalf("the result is %q", c.result)
		}
		m[2].holds(append(history, "x")...)
	}
}

func TestBatchCommittedThriceIsAppliedOnce(t *testing.T) {
	g := newRig(t, 3, oftenCheckpointed, func(cfg *Config) { cfg.Protocols[0] = plain{cfg.Protocols[0], 3} })
	history := g.roles()[0].write(nil, 30)
	for _, m := range g.members {
		m.crash()
		m.start()
	}
	for _, m := range g.members {
		m.holds(history...)
	}
}

// losing has engines that take batches and lose them, while it says so.
type losing struct {
	engine.Protocol
	on   bool
	lost int
}

type losingEngine struct {
	engine.Engine
	*losing
}

func (p *losing) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	e, decode := p.Protocol.New(cfg)
	return losingEngine{e, p}, decode
}

func (e losingEngine) Submit(env engine.Env, b engine.Batch) bool {
	if e.on {
		e.lost++
		return true
	}
	return e.Engine.Submit(env, b)
}

func TestOnlyTheOldestBatchesAreRepeatedOften(t *testing.T) {
	p := new(losing)
	g := newRig(t, 3, func(cfg *Config) { p.Protocol, cfg.Protocols[0], cfg.Tuning.BatchBytes = cfg.Protocols[0], p, 1 })
	m := g.roles()[1]
	p.on = true
	var last *call
	for range 20 {
		last = m.propose("x")
	}
	g.run(10 * timeout)
	p.lost = 0
	if g.run(20 * timeout); p.lost != 10*pipeline {
		t.Errorf("20 batches were repeated %d times in 20 timeouts", p.lost)
	}
	if p.on = false; !g.within(4*timeout, last.hasEnded) {
		t.Error("the others do not follow the oldest at once")
	}
}

func TestReadWaitsForAQuorum(t *testing.T) {
	for name, adjust := range map[string]func(*Config){
		"the engine's barrier": func(*Config) {},
		"an ordered barrier":   func(cfg *Config) { cfg.Protocols[0] = plain{cfg.Protocols[0], 1} },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, 3, adjust)
			m := g.roles()
			history := m[0].write(nil, 1)
			m[0].cutOff = true
			stale := m[0].read()
			history = m[1].write(history, 1)
			if g.within(10*timeout, stale.hasEnded) {
				t.Fatal("a deposed leader served a read")
			}
			m[0].cutOff = false
			g.succeeds(stale)
			m[0].holds(history...)
		})
	}
}

func TestFailedCallsTellTheirOutcome(t *testing.T) {
	g := newRig(t, 3, func(cfg *Config) { cfg.Tuning.QueueLength = 1 })
	early := g.members[0].propose("before any leader")
	g.fails(g.members[0].propose("one too many"), ErrNotApplied, ErrOverloaded)
	g.members[0].Flush()
	g.members[0].Cancel(&early.Request, context.Canceled)
	g.fails(early, ErrNotApplied, context.Canceled)

	leader := g.roles()[0]
	g.fails(leader.propose(strings.Repeat("x", MaxCommandBytes+1)), ErrNotApplied, ErrTooLarge)
	taken := leader.propose("taken")
	leader.Flush()
	leader.Cancel(&taken.Request, context.Canceled)
	g.fails(taken, ErrOutcomeUnknown, context.Canceled)
	g.run(timeout)
	leader.holds("taken")
}

func TestDeduplicationWindow(t *testing.T) {
	var row seen
	batch := func(inc incarnation, number uint64) label { return label{incarnation: inc, number: number} }
	for _, step := range []struct {
		label
		fresh bool
	}{
		{batch(1, 2), true}, {batch(1, 2), false},
		{batch(1, window+1), false}, {batch(1, window), true},
		{batch(1, 1), true}, {batch(1, 1), false}, {batch(1, window), false}, {batch(1, window+1), true},
		{batch(3, window+1), false}, {batch(1, 3), true},
		{batch(3, 0), false}, {batch(3, 1), true}, {batch(1, 4), false}, {batch(2, 1), false},
	} {
		if fresh := !row.has(step.label) && row.admit(step.label); fresh != step.fresh {
			t.Fatalf("%+v: fresh is %v", step.label, fresh)
		}
	}
}
