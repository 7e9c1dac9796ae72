package paxos

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/quorum"
)

// Protocol returns Multi-Paxos. Its engines are also an [engine.Reader] and an
// [engine.Transferrer].
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "paxos" }

func (protocol) Model(total engine.Weight) engine.Model { return cft.Model(total) }

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	// Members may have accepted a chosen value in different ballots.
	p := &paxos{Member: cft.NewMember(cfg, cft.PrivateStamps), role: follower}
	return p, decoder(len(cfg.Weights))
}

// A ballot belongs to one member: of n, the first has 1, n+1, 2n+1 and so on.
type ballot uint64

func (b ballot) owner(members int) engine.ID { return engine.ID((b - 1) % ballot(members)) }

// next returns the lowest ballot above b that belongs to id.
func (b ballot) next(id engine.ID, members int) ballot {
	n := ballot(members)
	return b + 1 + (ballot(id)+n-b%n)%n
}

type role string

const (
	follower  role = "follower"
	canvasser role = "canvasser"
	candidate role = "candidate"
	leader    role = "leader"
)

// paxos is one member's engine. Its log holds its latest vote in each slot,
// stamped with the ballot.
type paxos struct {
	cft.Member
	promised ballot // journaled
	role     role

	// As a proposer. A candidate's or leader's ballot is the one promised.
	canvass cft.Canvass[ballot]
	phase1  *phase1      // nil unless the role is candidate
	tally   []quorum.Set // a leader's: who has accepted each slot after the commit index

	owed   accepted     // as an acceptor: votes that have yet to be reported
	notice commitNotice // as a learner: the latest
	pace   cft.Pace
}

var (
	_ engine.Reader      = (*paxos)(nil)
	_ engine.Transferrer = (*paxos)(nil)
)

func (p *paxos) Submit(env engine.Env, b engine.Batch) bool {
	defer p.Timer.Arm(env)
	if p.role != leader {
		return p.Forward(env, b)
	}
	return p.offer(env, b)
}

func (p *paxos) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer p.Timer.Arm(env)
	switch m := m.(type) {
	case canvass:
		p.onCanvass(env, from, m)
	case support:
		p.onSupport(env, from, m)
	case takeOver:
		p.onTakeOver(env, m)
	case preempted:
		p.onPreempted(env, m)
	case prepare:
		p.onPrepare(env, from, m)
	case promise:
		p.onPromise(env, from, m)
	case accept:
		p.onAccept(env, from, m)
	case accepted:
		p.onAccepted(env, from, m)
	case flushed:
		p.onFlushed(env, from, m)
	case commitNotice:
		if p.follow(env, from, m.ballot) {
			p.learn(env, m)
		}
	case heartbeat:
		p.onHeartbeat(env, from, m)
	case heartbeatReply:
		if p.leads(m.ballot) {
			p.Lead.OnEcho(env, from, m.echo)
		}
	case fetch:
		p.onFetch(env, from, m)
	case chosen:
		p.onChosen(env, from, m)
	case cft.Forwarded:
		if p.role == leader {
			p.offer(env, m.Batch)
		}
	default:
		p.OnRead(env, from, m)
	}
}

func (p *paxos) Wake(env engine.Env) {
	defer p.Timer.Arm(env)
	if p.Timer.Expired(env) {
		p.campaign(env)
	}
	if p.Timer.Ticked(env) {
		if p.role == candidate {
			p.repeatPrepare(env)
		} else if !p.Lead.Tick(env) {
			p.stepDown(env)
		}
	}
	if p.role == leader {
		p.Lead.Flush(env)
	}
	p.reportVotes(env)
	p.Timer.Flushed()
}

func (p *paxos) Status() engine.Status { return p.Report(string(p.role), uint64(p.promised)) }

func (p *paxos) leads(b ballot) bool { return p.role == leader && b == p.promised }

func (p *paxos) owner(b ballot) engine.ID { return b.owner(len(p.Everyone)) }
