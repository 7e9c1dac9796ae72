package epaxos

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/quorum"
)

// Protocol returns EPaxos*.
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "epaxos" }

func (protocol) Model(total engine.Weight) engine.Model {
	m := cft.Model(total)
	m.Finality = "certain, once a quorum has synced a batch and all that it depends on"
	return m
}

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	members, n := len(cfg.Weights), cfg.Weights.Total()
	f := n - quorum.Majority(n)
	p := &epaxos{
		cfg: cfg, n: n, f: f, e: min(f, (n-f+1)/2),
		open:      make([][]*instance, members),
		known:     make(vector, members),
		mentioned: make(vector, members),
		done:      origin(members),
		peers:     make([]peer, members),
		proxy:     engine.Nobody,
	}
	for id := range engine.ID(members) {
		if id != cfg.Self {
			p.others = append(p.others, id)
		}
	}
	return p, codec(members).decode
}

// Bounds on memory. Those in bytes are multiples of [engine.Config.MessageBytes].
const (
	window       = 16         // a member's own batches that it has not executed
	windowBytes  = 16         // their size
	backlog      = 2 * window // another's, past which this member is too far behind to pre-accept
	fetchBytes   = 8          // the answer to one fetch
	fetchCommits = 1024       // the decisions in it
)

// epaxos is one member's engine.
type epaxos struct {
	cfg     engine.Config
	n, f, e engine.Weight
	others  []engine.ID

	// open holds the instances that are not executed, by coordinator and then by number.
	open [][]*instance
	// known covers every instance that has a record here, and mentioned those
	// that a committed one depends on.
	known, mentioned vector
	done             frontier
	history          history
	lastRecord       engine.Seq

	peers []peer // by ID
	view  view
	proxy engine.ID // the first member that can commit, as far as this one knows

	nextTick     engine.Time
	heartbeatDue bool
	fetching     fetching
	lastLoad     engine.Tag
}

func (p *epaxos) Submit(env engine.Env, b engine.Batch) bool {
	switch {
	case p.proxy == engine.Nobody:
		return false
	case p.votes():
		return p.propose(env, b)
	}
	env.Note(branchForward)
	env.SendEarly(forward{b}, p.proxy)
	return true
}

func (p *epaxos) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer p.setAlarm(env)
	p.hear(env, from)
	if m, ok := m.(interface{ about() id }); ok && p.done.executed.has(m.about()) {
		return // if the sender needs it, a heartbeat will tell it to fetch
	}
	switch m := m.(type) {
	case preAccept:
		p.onPreAccept(env, from, m)
	case preAcceptOK:
		p.onPreAcceptOK(env, from, m)
	case accept:
		p.onAccept(env, from, m)
	case acceptOK:
		p.onAcceptOK(env, from, m)
	case commit:
		p.onCommit(env, from, m)
	case recoverRequest:
		p.onRecover(env, from, m)
	case recoverOK:
		p.onRecoverOK(env, from, m)
	case validate:
		p.onValidate(env, from, m)
	case validateOK:
		p.onValidateOK(env, from, m)
	case waiting:
		p.onWaiting(env, m)
	case refusal:
		p.onRefusal(env, m)
	case heartbeat:
		p.onHeartbeat(env, from, m)
	case fetch:
		p.onFetch(env, from, m)
	case decisions:
		p.onDecisions(env, from, m)
	case forgotten:
		p.onForgotten(env, m)
	case forward:
		if p.view.quorate {
			p.propose(env, m.batch)
		}
	}
}

// reply answers a request once what it caused is durable. Nobody waits for a learner.
func (p *epaxos) reply(env engine.Env, m engine.Message, to engine.ID) {
	if p.votes() {
		env.Send(m, to)
	}
}

func (p *epaxos) Wake(env engine.Env) {
	defer p.setAlarm(env)
	if env.Now() >= p.nextTick {
		p.tick(env)
	}
	if p.heartbeatDue {
		p.sendHeartbeat(env)
	}
}

func (p *epaxos) setAlarm(env engine.Env) {
	if p.heartbeatDue {
		env.WakeAt(env.Now())
	} else {
		env.WakeAt(p.nextTick)
	}
}

// Status counts each batch that is not executed as a commit to come, though
// several may share one.
func (p *epaxos) Status() engine.Status {
	s := engine.Status{Role: "replica", Leader: p.proxy, Appended: p.done.index}
	if !p.votes() {
		s.Role = "learner"
	}
	for coordinator := range p.open {
		s.Appended += engine.Index(p.batchesOf(engine.ID(coordinator)))
	}
	return s
}

func (p *epaxos) votes() bool { return p.cfg.Weights[p.cfg.Self] > 0 }

func (p *epaxos) weigh(s quorum.Set) engine.Weight { return s.Weight(p.cfg.Weights) }

func (p *epaxos) isQuorum(s quorum.Set) bool { return p.weigh(s) >= p.n-p.f }

func (p *epaxos) isFastQuorum(s quorum.Set) bool { return p.weigh(s) >= p.n-p.e }
