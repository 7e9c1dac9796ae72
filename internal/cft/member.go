package cft

import (
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A Member is the part of an engine that is the same in each protocol. Embedding
// it supplies [engine.Engine.Done] and [engine.Reader].
type Member struct {
	*Group
	Log   *Log
	Timer *Timer
	// Leader is Nobody unless there is reason to think that one takes batches.
	Leader engine.ID
	// Lead is nil unless that is this member.
	Lead *Lead
}

// NewMember returns a member whose log has yet to be started.
func NewMember(cfg engine.Config, stamps Stamps) Member {
	g := newGroup(cfg)
	return Member{Group: g, Log: newLog(g, stamps), Timer: newTimer(g), Leader: engine.Nobody}
}

// Resume starts the log, and has read take the state that the engine last saved, if it saved any.
func (m *Member) Resume(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte], read func(*wire.Reader)) error {
	state, err := m.Log.Start(env, from, journal)
	if err != nil || len(state) == 0 {
		return err
	}
	in := wire.NewReader(state)
	if read(in); in.End() != nil {
		return fmt.Errorf("the engine's state in the journal: %w", in.End())
	}
	return nil
}

// Follow takes note of a sign of life from a leader in office.
func (m *Member) Follow(env engine.Env, leader engine.ID) {
	m.Timer.Trust(env, leader)
	if m.Leader != leader {
		m.Leader = leader
		m.Timer.settle()
		env.Resubmit()
	}
}

// TakeOffice makes this member the leader, which will send its followers the
// entries after an index. All that earlier leaders committed must be in its log.
func (m *Member) TakeOffice(env engine.Env, voice Voice, after engine.Index) {
	m.Leader, m.Lead = m.Self, newLead(env, m, voice, after)
	m.Timer.Stop()
	m.Timer.settle()
	m.Timer.StartTicking(env)
	m.Timer.Flush()
	env.Resubmit()
}

// LoseLeader leaves this member with no leader. If it led, it resigns.
func (m *Member) LoseLeader(env engine.Env) {
	if m.Lead != nil {
		m.Log.compact(env, m.Log.checkpoint)
	}
	m.Leader, m.Lead = engine.Nobody, nil
}

// Forward passes a batch to the leader, if there is one. This member's own log says
// nothing of the leader's room: it may be full of votes from a ballot that came to nothing.
func (m *Member) Forward(env engine.Env, b engine.Batch) bool {
	if m.Leader == engine.Nobody {
		return false
	}
	env.Note(branchForward)
	env.SendEarly(Forwarded{b}, m.Leader)
	return true
}

// Barrier is [engine.Reader.Barrier].
func (m *Member) Barrier(env engine.Env, tag engine.Tag) {
	if m.Lead != nil {
		m.Lead.queueRead(env, m.Self, tag)
		m.Timer.Arm(env)
	} else if m.Leader != engine.Nobody {
		env.SendEarly(readRequest{tag}, m.Leader)
	}
}

// OnRead handles the messages that carry barriers, and ignores any other.
func (m *Member) OnRead(env engine.Env, from engine.ID, msg engine.Message) {
	switch msg := msg.(type) {
	case readRequest:
		if m.Lead != nil {
			m.Lead.queueRead(env, from, msg.tag)
		}
	case readReply:
		env.Readable(msg.tag, msg.at)
	}
}

// Done is [engine.Engine.Done].
func (m *Member) Done(env engine.Env, tag engine.Tag, records [][]byte) {
	m.Log.loaded(env, tag, records)
}

// Adopt brings the log into line with a durable checkpoint, and reports whether
// the commit index jumped. A member that has sent its log to followers must then
// resign.
func (m *Member) Adopt(env engine.Env, c engine.Checkpoint) (jumped bool) {
	l := m.Log
	stamp, err := l.stampOf(c)
	switch {
	case err != nil:
		env.Halt(err)
	case c.Index > l.commit:
		l.jump(env, c.Index, stamp)
		return true
	case c.Index > l.checkpoint:
		l.checkpoint = c.Index
		needed := c.Index
		if m.Lead != nil {
			needed = m.Lead.neededAfter(env)
		}
		l.compact(env, needed)
	}
	return false
}

// Report is the engine's [engine.Status], given its own words for it.
func (m *Member) Report(role string, term uint64) engine.Status {
	return engine.Status{Role: role, Leader: m.Leader, Term: term, Appended: m.Log.Last()}
}
