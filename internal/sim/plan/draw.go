package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/replica"
)

// A Space is the set of plans that seeds are drawn from.
type Space struct {
	Protocol engine.Protocol
	// Others are the engines that a cluster may switch to.
	Others []engine.Protocol
	// Members is 0 for a size that suits the protocol.
	Members int
	// Liars is their number, or Bearable.
	Liars int
	// Requests returns the source of one plan's requests.
	Requests func(*rand.Rand) func() string
	// Keys says that the workload knows of idempotency keys.
	Keys bool
	// Gateways sends every client through a gateway. Without it, some plans with Keys send some.
	Gateways bool
}

// Draw returns the plan of a seed. Unless there are too many liars it stays within
// the protocol's fault model, so any violation is a bug.
// Each plan has only some kinds of fault, and its own
// sizes and speeds: with everything on at once, most of it would mask the rest.
func (s Space) Draw(seed uint64) *Plan {
	d := &drawing{Space: s, Rand: rand.New(rand.NewPCG(seed, 0)), plan: &Plan{Engine: s.Protocol.Name(), Seed: seed}}
	d.timeout = Duration(pick(d, 200*time.Millisecond, 500*time.Millisecond, time.Second))
	d.plan.Heal = d.timeout * Duration(pick(d, 10, 20, 30))
	d.changing = d.oneIn(4)
	d.members()
	d.liars()
	d.surroundings()
	d.tuning()
	d.faults()
	d.keepTime()
	d.clients()
	d.gateways()
	return d.plan
}

type drawing struct {
	Space
	*rand.Rand
	plan    *Plan
	timeout Duration
	model   engine.Model
	// changing says that the membership is to change.
	changing bool
}

func pick[T any](d *drawing, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *drawing) oneIn(n int) bool { return d.IntN(n) == 0 }

// upTo draws a positive time, round enough to read.
func (d *drawing) upTo(most Duration) Duration {
	unit := Duration(time.Millisecond)
	if most < 20*unit {
		unit = Duration(time.Microsecond)
	}
	return unit * Duration(1+d.Int64N(max(1, int64(most/unit))))
}

func (d *drawing) member() Target { return Name(d.IntN(d.plan.Machines())) }

func (d *drawing) members() {
	p := d.plan
	if p.Members = d.Members; p.Members == 0 {
		p.Members = pick(d, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5, 5, 5, 5, 7)
		if d.Protocol.Model(engine.MaxMembers).Byzantine {
			p.Members = pick(d, 4, 4, 4, 5, 7)
		}
		p.Members = max(p.Members, fewest(d.Protocol), d.fewestFor(d.Liars))
		if d.Liars <= 0 && d.oneIn(5) {
			for range p.Members {
				p.Weights = append(p.Weights, pick[engine.Weight](d, 0, 1, 1, 1, 2, 2, 3))
			}
			p.Weights[d.IntN(p.Members)]++
			if !quorum.Suits(d.Protocol.Model(1), p.Weights) {
				for i, w := range p.Weights {
					p.Weights[i] = 2 * min(w, 1)
				}
			}
		}
	}
	d.model = d.Protocol.Model(p.AllWeights().Total())
}

func (d *drawing) surroundings() {
	p := d.plan
	p.Network.Speed = d.speed()
	p.Network.Loss = pick(d, 0, 0, 0, 0.002, 0.02, 0.1)
	p.Network.Duplicate = pick(d, 0, 0, 0.01, 0.1)
	p.Network.Reorder = pick(d, 0, 0, 0.002, 0.02, 0.1)
	if p.Members > 1 && d.oneIn(3) {
		p.Links = []Link{{Between: []Target{d.member()}, And: []Target{All}, Speed: d.speed()}}
	}
	p.Host = Host{Sync: d.timeout / pick[Duration](d, 2000, 500, 100, 25), Busy: pick(d, 0, 0.1, 0.5)}
}

func (d *drawing) speed() Speed {
	delay := d.timeout / pick[Duration](d, 2000, 500, 200, 50)
	return Speed{Delay: delay, Jitter: delay / pick[Duration](d, 10, 1), BytesPerSecond: pick[int64](d, 0, 0, 0, 1<<20)}
}

func (d *drawing) tuning() {
	d.plan.Tuning = Tuning{
		Timeout:         d.timeout,
		BatchBytes:      pick[int64](d, 8, 32, 128, 4096),
		QueueLength:     pick[int64](d, 2, 1024, 1024, 1024),
		BacklogBytes:    pick[int64](d, 1024, 1<<20, 1<<20),
		SegmentBytes:    pick[int64](d, 256, 1024, 8192),
		RetainBytes:     pick[int64](d, 0, 0, 512, 1<<20),
		CheckpointBytes: pick[int64](d, 512, 2048, 8192, 1<<20),
		ChunkBytes:      pick[int64](d, 128, 512, 4096),
	}
}

func (d *drawing) clients() {
	p := d.plan
	p.Clients = make([]Client, 3+d.IntN(8))
	next := d.Requests(d.Rand)
	// Calls come in bursts around the faults, as well as all along.
	when := func() Duration {
		if d.oneIn(3) {
			return max(0, pick(d, p.Faults...).At+d.upTo(d.timeout/2)-d.timeout/8)
		}
		return d.upTo(p.Heal)
	}
	calls := 300 + d.IntN(100)
	for i := range p.Clients {
		c := &p.Clients[i]
		c.Timeout = d.timeout * pick[Duration](d, 1, 2, 8, 16) / 4
		if d.Keys && d.oneIn(3) {
			c.Retry = WithKey
		}
		c.Member = pick(d, Leader, d.member(), d.member())
		roams := d.oneIn(2)
		times := make([]Duration, calls/len(p.Clients)+1)
		for i := range times {
			times[i] = when()
		}
		slices.Sort(times)
		for _, at := range times {
			r := Request{At: at, Do: next()}
			if roams {
				r.Member = d.member()
			}
			c.Requests = append(c.Requests, r)
		}
	}
}

// Branches lists all that the replica and a protocol's engines may note.
func Branches(protocol engine.Protocol) []engine.Branch {
	return slices.Concat(protocol.Branches(), replica.Branches())
}

func fewest(protocol engine.Protocol) int {
	return max(1, protocol.Model(engine.MaxMembers).MinMembers)
}

// CheckSize says why a protocol cannot be simulated with so many members.
func CheckSize(protocol engine.Protocol, members int) error {
	if least := fewest(protocol); members < least || members > engine.MaxMembers {
		return fmt.Errorf("%s runs on %d to %d members, not %d", protocol.Name(), least, engine.MaxMembers, members)
	}
	return nil
}
