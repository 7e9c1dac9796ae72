package raft

import (
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/quorum"
)

// Protocol returns Raft. Its engines are also an [engine.Reader] and an
// [engine.Transferrer].
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "raft" }

func (protocol) Model(total engine.Weight) engine.Model { return cft.Model(total) }

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	r := &raft{
		cfg:      cfg,
		majority: quorum.Majority(cfg.Weights.Total()),
		vote:     engine.Nobody,
		role:     follower,
		leader:   engine.Nobody,
	}
	for id := range engine.ID(len(cfg.Weights)) {
		r.everyone = append(r.everyone, id)
	}
	return r, decode
}

// Bounds on memory. Those in bytes are multiples of [engine.Config.MessageBytes].
const (
	windowAppends = 256  // appends that one follower has not acknowledged
	windowBytes   = 8    // their size
	tailBytes     = 16   // entries not yet committed
	cacheBytes    = 16   // committed entries whose batches stay in memory
	maxReads      = 4096 // barriers waiting at the leader
)

type role string

const (
	follower     role = "follower"
	preCandidate role = "pre-candidate"
	candidate    role = "candidate"
	leader       role = "leader"
)

// raft is one member's engine.
type raft struct {
	cfg      engine.Config
	majority engine.Weight
	everyone []engine.ID

	// These three are journaled.
	term term
	vote engine.ID
	log  log

	commit     engine.Index
	checkpoint engine.Index // the log's base, unless a leader holds history for a follower

	role      role
	leader    engine.ID // Nobody unless there is reason to think that it is alive
	election  election
	following following   // starts afresh with each term
	leading   *leadership // nil unless the role is leader

	deadline engine.Time // of a leader's next heartbeat, or anyone else's next campaign
	flushDue bool        // messages are owed, once the inputs at hand have been seen
	lastLoad engine.Tag
}

var (
	_ engine.Reader      = (*raft)(nil)
	_ engine.Transferrer = (*raft)(nil)
)

func (r *raft) Submit(env engine.Env, b engine.Batch) bool {
	defer r.setAlarm(env)
	switch {
	case r.leader == engine.Nobody:
		return false
	case r.role == leader:
		return r.propose(env, b)
	case r.tailFull():
		return false
	}
	env.Note(branchForward)
	env.SendEarly(forward{b}, r.leader)
	return true
}

func (r *raft) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer r.setAlarm(env)
	if m, ok := m.(termed); ok && !r.meetTerm(env, from, m) {
		return
	}
	switch m := m.(type) {
	case preVoteRequest:
		r.onPreVoteRequest(env, from, m)
	case preVote:
		r.onPreVote(env, from, m)
	case voteRequest:
		r.onVoteRequest(env, from, m)
	case vote:
		r.onVote(env, from)
	case appendEntries:
		r.onAppend(env, from, m)
	case accepted:
		r.onAccepted(env, from, m)
	case commitNotice:
		r.onCommitNotice(env, from, m)
	case heartbeat:
		r.onHeartbeat(env, from, m)
	case heartbeatReply:
		r.onHeartbeatReply(env, from, m)
	case timeoutNow:
		r.onTimeoutNow(env, from)
	case forward:
		if r.role == leader {
			r.propose(env, m.batch)
		}
	case readRequest:
		r.queueRead(env, from, m.tag)
	case readReply:
		env.Readable(m.tag, m.at)
	}
}

// meetTerm adopts a higher term, and reports whether m is of the present one.
func (r *raft) meetTerm(env engine.Env, from engine.ID, m termed) bool {
	if m.sentIn() > r.term {
		r.enterTerm(env, m.sentIn(), engine.Nobody)
	}
	if m.sentIn() == r.term {
		return true
	}
	// A stale member keeps sending one of these. If it never learnt the term, and
	// had the only log that could win, nobody would be elected again.
	switch m.(type) {
	case preVoteRequest, heartbeat:
		if from != r.cfg.Self {
			env.Note(branchStaleTerm)
			env.SendEarly(newerTerm{r.term}, from)
		}
	}
	return false
}

// enterTerm starts a later term as a follower of nobody.
func (r *raft) enterTerm(env engine.Env, t term, vote engine.ID) {
	r.term, r.vote = t, vote
	r.saveVote(env)
	r.following = following{}
	r.stepDown(env)
}

// stepDown gives up any claim to the present term, for good: a member only ever
// stands for the next.
func (r *raft) stepDown(env engine.Env) {
	was := r.role
	r.role, r.leader, r.leading = follower, engine.Nobody, nil
	if was != follower {
		r.retryLater(env)
	}
	if was == leader {
		r.compact(env)
	}
}

// commitTo delivers the entries up to index, which are known to be committed.
func (r *raft) commitTo(env engine.Env, index engine.Index) {
	for r.commit < index {
		r.commit++
		e := r.log.slot(r.commit).entry
		c := engine.Commit{Index: r.commit, Resume: resumeFrom(e.term)}
		if e.batch != nil {
			c.Batches = []engine.Batch{e.batch}
		}
		env.Commit(c)
	}
	r.log.evict(r.commit, r.bytes(cacheBytes))
}

func (r *raft) Wake(env engine.Env) {
	defer r.setAlarm(env)
	if env.Now() >= r.deadline {
		if r.role == leader {
			r.tick(env)
		} else {
			r.campaign(env)
		}
	}
	r.flushDue = false
	if r.role == leader {
		r.flushLeader(env)
	} else {
		r.flushFollower(env)
	}
}

func (r *raft) setAlarm(env engine.Env) {
	if r.flushDue {
		env.WakeAt(env.Now())
	} else {
		env.WakeAt(r.deadline)
	}
}

func (r *raft) Status() engine.Status {
	return engine.Status{Role: string(r.role), Leader: r.leader, Term: uint64(r.term), Appended: r.log.last().index}
}

func (r *raft) isMajority(s quorum.Set) bool { return s.Weight(r.cfg.Weights) >= r.majority }

func (r *raft) tailFull() bool {
	return r.log.bytes(r.commit, r.log.last().index) >= r.bytes(tailBytes)
}

// bytes is the size of so many full messages.
func (r *raft) bytes(messages int64) int64 { return messages * int64(r.cfg.MessageBytes) }

func (r *raft) heartbeatInterval() time.Duration { return r.cfg.Timeout / 10 }
