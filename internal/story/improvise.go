package story

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
)

// Improvise tells one random story for each seed below seeds, under the same
// checks as a script. Under a Byzantine protocol half of them have twins.
// After the faults it heals only a quorum, which must then
// commit. It fails if some branch of p was never reached, but for those that
// are too rare to leave to chance, and so have a script.
func Improvise(t *testing.T, p engine.Protocol, seeds uint64, scripted ...engine.Branch) {
	unreached := slices.DeleteFunc(slices.Clone(p.Branches()), func(b engine.Branch) bool { return slices.Contains(scripted, b) })
	steps := 200
	if p.Model(1).Byzantine {
		steps = 600 // everyone talks to everyone, so a commit takes more of them
	}
	for seed := range seeds {
		dice := rand.New(rand.NewPCG(seed, 1))
		c := newCluster(t, p, randomConfig(dice, p.Model(1)), seed)
		c.where = fmt.Sprintf("seed %d", seed)
		if c.model.Byzantine && dice.IntN(2) == 0 {
			c.makeTwins()
		}
		for range 40 {
			c.mishap()
			for range dice.IntN(steps) {
				c.stumble()
			}
		}
		c.healQuorum()
		c.requireProgress()
		unreached = slices.DeleteFunc(unreached, func(b engine.Branch) bool { return c.counts[string(b)] > 0 })
	}
	if len(unreached) > 0 {
		t.Errorf("never reached: %v", unreached)
	}
}

func randomConfig(dice *rand.Rand, model engine.Model) engine.Config {
	sizes := []int{1, 2, 3, 3, 3, 3, 4, 5, 5}
	if model.Byzantine {
		sizes = []int{4, 4, 4, 4, 5, 7}
	}
	cfg := engine.Config{
		Weights:      slices.Repeat(engine.Weights{1}, pick(dice, sizes)),
		MessageBytes: pick(dice, []int{1, 4, 32, 1024}),
		RetainBytes:  pick(dice, []int64{0, 64, 1 << 20}),
	}
	if dice.IntN(4) == 0 {
		for id := range cfg.Weights {
			cfg.Weights[id] = engine.Weight(dice.IntN(4))
		}
		cfg.Weights[0]++
	}
	if !quorum.Suits(model, cfg.Weights) {
		for id, w := range cfg.Weights {
			cfg.Weights[id] = 2 * min(w, 1)
		}
	}
	return cfg
}

// makeTwins doubles as much weight as may lie.
func (c *cluster) makeTwins() {
	spare := c.model.Lying
	for _, id := range c.rand.Perm(len(c.members)) {
		if w := c.config.Weights[id]; w <= spare {
			spare -= w
			c.twin(c.members[id])
		}
	}
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

// mishap begins or ends a lasting fault, or makes a rare request.
func (c *cluster) mishap() {
	m, other := pick(c.rand, c.members), pick(c.rand, c.members)
	if !m.up() {
		m.start(c.rand.IntN(2) * c.rand.IntN(m.released+1))
		return
	}
	switch c.rand.IntN(12) {
	case 0, 1:
		m.crash(c.rand.IntN(2) * c.rand.IntN(len(m.records)-m.synced+1))
		if c.rand.IntN(2) == 0 {
			m.start(c.rand.IntN(m.released + 1))
		}
	case 2:
		c.heal()
		c.isolate([]*member{m, other})
	case 3:
		c.drops = append(c.drops, link(m, other))
	case 4:
		c.holds = append(c.holds, link(m, other))
	case 5:
		m.stalled = true
	case 6:
		if t, ok := m.engine.(engine.Transferrer); ok {
			t.Transfer(m, other.id)
		}
	case 7:
		for _, peer := range c.members {
			if peer.up() && peer.id != m.id {
				peer.engine.Suspect(peer, m.id)
			}
		}
	case 8:
		c.run(time.Duration(c.rand.Int64N(int64(2*timeout))), everyone, never)
	default:
		c.heal()
		m.stalled, other.stalled = false, false
		c.flying, c.held = append(c.flying, c.held...), nil
	}
}

// stumble takes one small step, in no particular order.
func (c *cluster) stumble() {
	m := pick(c.rand, c.members)
	switch roll := c.rand.IntN(100); {
	case roll < 45:
		if len(c.flying) == 0 {
			return
		}
		switch i := c.rand.IntN(len(c.flying)); roll {
		case 0:
			c.flying = slices.Delete(c.flying, i, i+1)
		case 1:
			c.held = append(c.held, c.flying[i]) // a copy, to arrive much later
		default:
			c.deliver(i)
		}
	case !m.up():
	case roll < 70:
		m.work()
	case roll < 80:
		m.sync()
	case roll < 88:
		m.now = m.now.Add(time.Duration(c.rand.Int64N(int64(timeout / 10))))
	case roll < 95:
		m.engine.Submit(m, fmt.Appendf(nil, "%x", c.rand.Uint32()))
	case roll < 97:
		if r, ok := m.engine.(engine.Reader); ok {
			c.read(m, r)
		}
	case roll < 98:
		c.takeCheckpoint(m)
	default:
		m.adopt(m.download)
		if m.wantsCheckpoint {
			if offer := pick(c.rand, c.members).checkpoint; c.attested(offer) {
				m.download = offer
			}
		}
	}
}

// healQuorum ends all faults, but takes down as much weight as the model bears,
// liars first.
func (c *cluster) healQuorum() {
	c.heal()
	spare := c.model.Down - c.liars.Weight(c.config.Weights)
	for _, id := range c.rand.Perm(len(c.members)) {
		m := c.members[id]
		m.stalled = false
		if c.liars.Has(m.id) {
			m.crash(0)
		} else if w := c.config.Weights[id]; w <= spare {
			spare -= w
			m.crash(0)
		} else if !m.up() {
			m.start(0)
		}
	}
}

// requireProgress does a replica's part until every member that is up has
// committed a new batch.
func (c *cluster) requireProgress() {
	const last = "the end"
	patience := 5
	if c.model.Byzantine {
		patience = 120 // timers have grown, and several leaders in a row may be down
	}
	for range 4 * patience {
		goal := 1 + slices.IndexFunc(c.history, func(commit engine.Commit) bool {
			return slices.ContainsFunc(commit.Batches, func(b engine.Batch) bool { return string(b) == last })
		})
		done := goal > 0
		for _, m := range c.members {
			if m.up() {
				done = done && int(m.committed) >= goal
				m.engine.Submit(m, engine.Batch(last))
				if m.wantsCheckpoint {
					m.adopt(c.latestCheckpoint())
				}
			}
		}
		if done {
			return
		}
		c.run(timeout/4, everyone, never)
	}
	c.failf("a healed quorum has not committed within %d timeouts", patience)
}
