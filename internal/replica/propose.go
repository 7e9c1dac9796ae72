package replica

import (
	"bytes"
	"slices"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/machine"
)

// pipeline is how many uncommitted batches a member has before it waits to
// fill the next. So batches grow with the load, and no timer is involved.
const pipeline = 2

// proposer forms batches and submits each until it is committed, so that a
// change of leader is invisible to callers.
type proposer struct {
	waiting queue
	next    label
	keys    engine.Keys
	// flights holds the batches that are not yet applied, oldest first.
	flights []*flight
	// After a refusal nothing is offered before refusedUntil, or some sign of change.
	refusedUntil engine.Time
	// stirred says that submit has more to do than when it last ran.
	stirred bool
}

type flight struct {
	label label
	batch engine.Batch
	// unsigned is the length of batch without its signature.
	unsigned int
	requests []*Request
	// reads use the batch as their barrier.
	reads     []*Request
	committed bool
	retry     retry
}

// A retry is a deadline that backs off, so that repeats do not add to the load
// that made them seem necessary.
type retry struct {
	at    engine.Time
	tries int
}

const maxDoublings = 2

func (t *retry) arm(now engine.Time, timeout time.Duration) {
	t.at = now.Add(timeout / 2 << min(t.tries, maxDoublings))
	t.tries++
}

// dueAt is when a flight, with so many uncommitted ones before it, is to be offered again.
// All but the oldest back off further. A member that lags cannot see that its batches
// are committed, and repeats of them all would grow the history as fast as it catches up.
func (f *flight) dueAt(before int, timeout time.Duration) engine.Time {
	if before < pipeline || f.retry.tries <= maxDoublings+1 {
		return f.retry.at
	}
	return f.retry.at.Add(30 * timeout)
}

func newProposer(origin machine.MemberID, inc incarnation) proposer {
	return proposer{next: label{origin: origin, incarnation: inc, number: 1}}
}

// Propose asks that a command be applied, once.
func (r *Replica) Propose(q *Request) {
	q.isChange = false
	r.enqueue(&r.proposer.waiting, q)
}

// carryOver readies the flights for a new epoch's engine. They keep their
// labels, so none that the old one committed in time is applied again.
func (p *proposer) carryOver(keys engine.Keys) {
	p.keys = keys
	for _, f := range p.flights {
		f.batch, f.committed = signBatch(f.label, f.batch[:f.unsigned:f.unsigned], keys), false
	}
	p.hurry()
}

func (r *Replica) submit(now engine.Time) {
	p := &r.proposer
	p.stirred = false
	if p.refusedUntil > now || !r.serving() {
		return
	}
	p.refusedUntil = 0
	uncommitted := 0
	for _, f := range p.flights {
		if f.committed {
			continue
		}
		if f.dueAt(uncommitted, r.cfg.Tuning.Timeout) <= now {
			if !r.offer(f, now) {
				return
			}
			r.note(branchResubmit)
		}
		uncommitted++
	}
	for ; r.batchIsDue(uncommitted); uncommitted++ {
		if !r.launch(now) {
			return
		}
	}
}

func (r *Replica) batchIsDue(uncommitted int) bool {
	p := &r.proposer
	switch {
	case r.err != nil, p.waiting.live == 0 && !r.reads.needBatch():
		return false
	case len(p.flights) > 0 && p.next.number-p.flights[0].label.number >= window:
		return false
	}
	return uncommitted < pipeline || p.waiting.bytes >= r.cfg.Tuning.BatchBytes
}

// launch forms a batch of the oldest commands. If the engine refuses it they
// stay in the queue, where a caller that gives up can be told "not applied".
func (r *Replica) launch(now engine.Time) bool {
	p := &r.proposer
	requests := p.waiting.front(r.cfg.Tuning.BatchBytes)
	unsigned := encodeBatch(p.next, requests)
	f := &flight{label: p.next, batch: signBatch(p.next, unsigned, p.keys), unsigned: len(unsigned)}
	// The engine may commit, or halt, within Submit, so the flight is on record first.
	p.flights = append(p.flights, f)
	markSubmitted(requests, true)
	taken := r.offer(f, now)
	if r.err != nil {
		return false
	}
	if !taken {
		markSubmitted(requests, false)
		p.flights = p.flights[:len(p.flights)-1]
		return false
	}
	p.next.number++
	f.requests = p.waiting.take(len(requests))
	if r.reads.needBatch() {
		f.reads = r.reads.waiting.takeAll()
	}
	return true
}

func markSubmitted(requests []*Request, submitted bool) {
	for _, q := range requests {
		q.submitted = submitted
	}
}

func (r *Replica) offer(f *flight, now engine.Time) bool {
	if r.err != nil {
		return false
	}
	if !r.engine.Submit(r.env, f.batch) {
		r.note(branchRefused)
		r.proposer.refusedUntil = now.Add(r.cfg.Tuning.Timeout / 10)
		return false
	}
	f.retry.arm(now, r.cfg.Tuning.Timeout)
	return true
}

func (p *proposer) sawCommit(c engine.Commit) {
	p.refusedUntil, p.stirred = 0, true
	for _, f := range p.flights {
		f.committed = f.committed || slices.ContainsFunc(c.Batches, f.is)
	}
}

func (f *flight) is(b engine.Batch) bool { return bytes.Equal(f.batch, b) }

// hurry makes every retry due.
func (p *proposer) hurry() {
	p.refusedUntil, p.stirred = 0, true
	for _, f := range p.flights {
		f.retry = retry{}
	}
}

func (p *proposer) deadline(timeout time.Duration) engine.Time {
	if p.refusedUntil != 0 {
		return p.refusedUntil
	}
	deadline, before := engine.Never, 0
	for _, f := range p.flights {
		if !f.committed {
			deadline = min(deadline, f.dueAt(before, timeout))
			before++
		}
	}
	return deadline
}

// answer ends the flight of one of this member's batches, just applied.
func (r *Replica) answer(o outcome) {
	p := &r.proposer
	i := slices.IndexFunc(p.flights, func(f *flight) bool { return f.is(o.batch) })
	if i < 0 {
		// It bears this incarnation's name, or a later one's, and was not made here.
		r.Stop(ErrRolledBack)
		return
	}
	f := p.flights[i]
	p.flights = slices.Delete(p.flights, i, i+1)
	for i, q := range f.requests {
		if o.refusal != nil {
			q.finish(nil, notApplied(o.refusal))
		} else {
			q.finish(o.results[i], nil)
		}
	}
	finishAll(f.reads)
}

// answerSkipped ends the flights that a checkpoint from a peer has overtaken.
func (r *Replica) answerSkipped(own seen) {
	p := &r.proposer
	if own.has(p.next) {
		r.Stop(ErrRolledBack)
		return
	}
	p.flights = slices.DeleteFunc(p.flights, func(f *flight) bool {
		if !own.has(f.label) {
			return false
		}
		r.note(branchResultLost)
		failAll(f.requests, errResultLost)
		finishAll(f.reads)
		return true
	})
}

func (p *proposer) fail(cause error) {
	for _, f := range p.flights {
		failAll(f.requests, cause)
		failAll(f.reads, cause)
	}
	p.flights = nil
	failAll(p.waiting.requests, cause)
	p.waiting = queue{}
}
