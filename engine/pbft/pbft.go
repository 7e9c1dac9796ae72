package pbft

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
)

// Protocol returns PBFT.
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "pbft" }

func (protocol) Model(total engine.Weight) engine.Model {
	return bft.Model(total, "certain, once over two thirds have synced and signed a commit")
}

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	g := newGroup(cfg)
	return &pbft{
		group:   g,
		pool:    g.NewPool(),
		archive: g.NewArchive(),
		inbox:   bft.NewInbox[numbered](g.Committee, 3*window, inboxMessages*cfg.MessageBytes),
		changes: make([]viewChange, len(cfg.Weights)),
	}, g.decode
}

// These two decide which messages are valid, so every member has the same.
const (
	period = 16         // K: the sequence numbers from one checkpoint to the next
	window = 4 * period // L: those between the low and the high water mark
)

// Bounds on the payloads in memory, in multiples of [engine.Config.MessageBytes].
const (
	proposedMessages = 8  // undecided, past which a primary proposes one at a time
	acceptedMessages = 32 // undecided, past which a backup accepts one at a time
	inboxMessages    = 8  // from one sender, that cannot be accepted yet
)

// A view is a period with one primary. The first is 0.
type view uint64

// A group is the members of an epoch. It never changes, so the decoder shares it.
type group struct{ *bft.Committee }

func newGroup(cfg engine.Config) group { return group{bft.NewCommittee(cfg)} }

func (g group) primary(v view) engine.ID { return g.Voters[v%view(len(g.Voters))] }

// pbft is one member's engine.
type pbft struct {
	group
	pool    *bft.Pool
	archive *bft.Archive
	inbox   *bft.Inbox[numbered]

	// view is the only one in which the member may still vote, and installed the
	// latest that it knows to have begun. While they differ the member is
	// changing views: it listens to the installed one, and votes in none.
	view, installed view
	// newView began the installed view, unless that is 0.
	newView newView
	// changes holds each member's latest VIEW-CHANGE, this one's included.
	changes []viewChange

	log log
	// assigned is the highest sequence number known to be taken in the installed view.
	assigned engine.Index
	checkpoints

	timer timer
	retransmission

	// moved says that a message in the inbox may have become due, and stirred
	// that a primary may have something to propose.
	moved, stirred bool
}

// last is the sequence number of the last request executed.
func (p *pbft) last() engine.Index { return p.archive.Last() }

func (p *pbft) changing() bool { return p.view != p.installed }

func (p *pbft) voting() bool { return !p.changing() && p.IsVoter(p.Self) }

func (p *pbft) leading() bool { return !p.changing() && p.primary(p.view) == p.Self }

func (p *pbft) Submit(env engine.Env, b engine.Batch) bool {
	defer p.finish(env)
	p.stirred = true
	return p.pool.Submit(env, b)
}

func (p *pbft) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer p.finish(env)
	switch m := m.(type) {
	case bft.Share:
		p.pool.Receive(env, from, m)
		p.stirred = true
	case numbered:
		p.onNumbered(env, from, m)
	case checkpoint:
		p.onCheckpoint(env, m)
	case stableCheckpoint:
		p.stabilize(env, m.Certificate)
	case viewChange:
		p.onViewChange(env, m)
	case newView:
		p.onNewView(env, m)
	case status:
		p.onStatus(env, from, m)
	case bft.ArchiveMessage:
		for _, d := range p.archive.Receive(env, from, m) {
			p.execute(env, d)
		}
		p.executeCommitted(env)
	}
}

func (p *pbft) Suspect(env engine.Env, peer engine.ID) {
	defer p.finish(env)
	p.archive.Suspect(env, peer)
	p.unsure.Add(peer)
}

func (p *pbft) Wake(env engine.Env) {
	defer p.finish(env)
	p.watch(env)
	if p.expiry() <= env.Now() {
		env.Note(branchTimeout)
		p.changeView(env, p.view+1)
	}
	if p.stirred && p.leading() {
		p.propose(env)
	}
	p.stirred = false
	p.pool.Wake(env)
	p.archive.Wake(env)
	p.askIfDue(env)
}

func (p *pbft) Done(env engine.Env, tag engine.Tag, records [][]byte) {
	p.archive.Done(env, tag, records)
}

func (p *pbft) Checkpointed(env engine.Env, c engine.Checkpoint) {
	defer p.finish(env)
	if p.archive.Checkpointed(env, c.Index) {
		p.jump(env, c)
	}
}

// finish ends every input.
func (p *pbft) finish(env engine.Env) {
	for p.moved {
		p.moved, p.stirred = false, true
		p.collectGarbage()
		for _, l := range p.inbox.Take(func(m numbered) bool { return !p.isEarly(m) }) {
			p.onNumbered(env, l.From, l.Message)
		}
	}
	if p.archive.Trim() {
		p.release(env)
	}
	p.watch(env)
	alarm := min(p.expiry(), p.scheduleAsking(env), p.pool.Deadline(), p.archive.Deadline())
	if p.stirred && p.leading() && !p.pool.Empty() {
		// The batches among the inputs at hand then share one proposal.
		alarm = env.Now()
	}
	p.timer.alarm = max(alarm, env.Now())
	env.WakeAt(alarm)
}

func (p *pbft) Status() engine.Status {
	s := engine.Status{Role: "backup", Leader: p.workingPrimary(), Term: uint64(p.view), Appended: max(p.assigned, p.last())}
	switch {
	case !p.IsVoter(p.Self):
		s.Role = "learner"
	case p.changing():
		s.Role = "view-changer"
	case p.leading():
		s.Role = "primary"
	}
	return s
}
