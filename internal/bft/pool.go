package bft

import (
	"cmp"
	"slices"

	"github.com/synod/synod/engine"
)

// What a member may have waiting of its own. Its peers allow it twice as much,
// since they may be a commit behind.
const (
	laneBatches  = 64
	laneMessages = 8 // in multiples of [engine.Config.MessageBytes]
)

// A Pool holds the batches that wait to be ordered.
//
// A member shares its batches with all, so any leader can propose them and any
// follower can tell that they are being kept out. Each sender has a bounded lane,
// and proposals take from the lanes in turn, so a flood delays only its sender.
//
// A liar might give a batch to followers alone, to have an honest leader blamed.
// So a batch that stays first in its lane for a third of a timeout is relayed to
// all, in a second lane of the relayer's. If it is still there well after that,
// the leader is at fault: see [Pool.WaitingSince].
type Pool struct {
	c *Committee
	// lanes holds what each member has shared, and then what each has relayed.
	lanes    []lane
	tickets  uint64
	reserved map[engine.Digest]bool
	recent   recent
}

type lane struct {
	batches []hashedBatch
	bytes   int
	// These three date from when the first batch became the first.
	ticket         uint64
	since, relayAt engine.Time
}

// NewPool makes an empty pool.
func (c *Committee) NewPool() *Pool {
	p := &Pool{c: c}
	p.Jump(0)
	return p
}

// Jump starts afresh from a checkpoint. Whatever waited may have been committed
// below it, and if not its sender will submit it again.
func (p *Pool) Jump(to engine.Index) {
	p.lanes, p.reserved, p.recent = make([]lane, 2*len(p.c.Weights)), map[engine.Digest]bool{}, recentAfter(to)
}

// Submit takes one of this member's batches, unless too many wait, and shares it.
func (p *Pool) Submit(env engine.Env, b engine.Batch) bool {
	h := hashBatch(b)
	if len(b) > MaxPayloadBytes || !p.add(env, &p.lanes[p.c.Self], h, 1) {
		return false
	}
	env.SendEarly(Share{hashedBatch: h, after: p.recent.last}, p.c.Peers...)
	return true
}

// Receive takes a peer's batch, unless its lane is full or a commit has overtaken it.
func (p *Pool) Receive(env engine.Env, from engine.ID, m Share) {
	// A batch from a sender that is too far behind to tell is taken once it is
	// relayed. Otherwise a leader could censor a member unseen, by keeping it behind.
	if p.recent.holds(m.digest, m.after) || m.after < p.recent.horizon && !m.relayed {
		env.Note(LateShare)
		return
	}
	i := int(from)
	if m.relayed {
		i += len(p.c.Weights)
	}
	p.add(env, &p.lanes[i], m.hashedBatch, 2)
}

func (p *Pool) add(env engine.Env, l *lane, b hashedBatch, allowance int) bool {
	if slices.ContainsFunc(l.batches, func(other hashedBatch) bool { return other.digest == b.digest }) {
		return true
	}
	if len(l.batches) >= allowance*laneBatches || l.bytes >= allowance*laneMessages*p.c.MessageBytes {
		return false
	}
	l.batches, l.bytes = append(l.batches, b), l.bytes+len(b.batch)
	if len(l.batches) == 1 {
		p.startClock(env, l)
	}
	return true
}

func (p *Pool) startClock(env engine.Env, l *lane) {
	p.tickets++
	l.ticket, l.since = p.tickets, env.Now()
	l.relayAt = l.since.Add(p.c.Timeout / 3)
}

// Committed drops the batches of a commit. It is called for every commit, in order.
func (p *Pool) Committed(env engine.Env, index engine.Index, payload Payload) {
	p.recent.add(index, payload)
	for _, b := range payload.batches {
		delete(p.reserved, b.digest)
	}
	for i := range p.lanes {
		l := &p.lanes[i]
		if len(l.batches) == 0 {
			continue
		}
		first := l.batches[0].digest
		l.batches = slices.DeleteFunc(l.batches, func(b hashedBatch) bool {
			done := p.recent.at[b.digest] == index
			if done {
				l.bytes -= len(b.batch)
			}
			return done
		})
		if len(l.batches) > 0 && l.batches[0].digest != first {
			p.startClock(env, l)
		}
	}
}

// Peek returns what to propose next: the first batch of each lane, starting
// with the one that has waited longest, then the second, until a message is
// full. It leaves out reserved batches, and changes nothing.
func (p *Pool) Peek() Payload { return p.peek(0) }

// PeekWide is Peek for an engine that makes one proposal a round. The first
// batch of each lane goes even if the message is full, or a member's write would
// wait a commit for every other member that sends full batches.
func (p *Pool) PeekWide() Payload { return p.peek(1) }

// PeekAll is Peek for an engine whose proposals are far apart. It takes all that a payload has room for.
func (p *Pool) PeekAll() Payload { return p.peek(2 * laneBatches) }

func (p *Pool) peek(free int) (payload Payload) {
	var lanes []*lane
	for i := range p.lanes {
		if l := &p.lanes[i]; len(l.batches) > 0 {
			lanes = append(lanes, l)
		}
	}
	slices.SortFunc(lanes, func(a, b *lane) int { return cmp.Compare(a.ticket, b.ticket) })
	taken := map[engine.Digest]bool{}
	for depth := 0; len(lanes) > 0; depth++ {
		for _, l := range lanes {
			b := l.batches[depth]
			if p.reserved[b.digest] || taken[b.digest] {
				continue
			}
			if depth >= free && payload.bytes >= p.c.MessageBytes || payload.Len() == MaxBatches || payload.bytes+len(b.batch) > MaxPayloadBytes {
				return payload
			}
			taken[b.digest] = true
			payload.add(b)
		}
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return len(l.batches) == depth+1 })
	}
	return payload
}

// Reserve keeps the batches of a proposal that is under way out of later ones,
// for an engine that pipelines. They still count as waiting.
func (p *Pool) Reserve(payload Payload) {
	for _, b := range payload.batches {
		p.reserved[b.digest] = true
	}
}

// Unreserve ends every reservation, as when the leader changes.
func (p *Pool) Unreserve() { clear(p.reserved) }

// Empty reports that nothing waits. An engine then has no cause to run a timer.
func (p *Pool) Empty() bool { return p.WaitingSince() == engine.Never }

// WaitingSince returns the earliest time at which some batch, still waiting,
// became the first of its lane. It is Never if the pool is empty. Commits of
// other batches do not move it, so a timer that runs from here, or from the
// start of the view if that is later, catches a censor as well as a crash.
func (p *Pool) WaitingSince() engine.Time {
	return p.earliest(func(l *lane) engine.Time { return l.since })
}

// Deadline is when Wake is next due.
func (p *Pool) Deadline() engine.Time {
	return p.earliest(func(l *lane) engine.Time { return l.relayAt })
}

func (p *Pool) earliest(of func(*lane) engine.Time) engine.Time {
	t := engine.Never
	for i := range p.lanes {
		if l := &p.lanes[i]; len(l.batches) > 0 {
			t = min(t, of(l))
		}
	}
	return t
}

// Wake relays the batches that have waited too long.
func (p *Pool) Wake(env engine.Env) {
	var relayed []engine.Digest
	for i := range p.lanes {
		l := &p.lanes[i]
		if len(l.batches) == 0 || l.relayAt > env.Now() {
			continue
		}
		l.relayAt = env.Now().Add(p.c.Timeout)
		if first := l.batches[0]; !slices.Contains(relayed, first.digest) {
			relayed = append(relayed, first.digest)
			env.Note(branchRelay)
			env.SendEarly(Share{hashedBatch: first, relayed: true, after: p.recent.last}, p.c.Peers...)
		}
	}
}
