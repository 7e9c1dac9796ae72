package raft

import (
	"bytes"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/story"
	"github.com/synod/synod/internal/wire"
)

// These tests give one member what no sound peer or disk would.

// lonelyEnv sends nothing, and keeps the journal and the reason for a halt.
type lonelyEnv struct {
	story.Unheard
	records [][]byte
	halted  error
}

func (e *lonelyEnv) Append(parts ...[]byte) engine.Seq {
	e.records = append(e.records, bytes.Join(parts, nil))
	return engine.Seq(len(e.records))
}

func (e *lonelyEnv) Halt(reason error) { e.halted = reason }

func numbered(records [][]byte) iter.Seq2[engine.Seq, []byte] {
	return func(yield func(engine.Seq, []byte) bool) {
		for i, b := range records {
			if !yield(engine.Seq(i+1), b) {
				return
			}
		}
	}
}

func newMember() *raft {
	e, _ := Protocol().New(engine.Config{
		Weights: engine.Weights{1, 1, 1}, Rand: rand.New(rand.NewPCG(1, 1)), Timeout: time.Second, MessageBytes: 16,
	})
	return e.(*raft)
}

// seasoned returns a member in term 3 that has committed four entries of five,
// and has a checkpoint at the second. A leader has a sixth.
func seasoned(t testing.TB, as role) (*raft, *lonelyEnv) {
	r, env := newMember(), &lonelyEnv{}
	if err := r.Start(env, engine.Checkpoint{}, numbered(nil)); err != nil {
		t.Fatal(err)
	}
	x := engine.Batch("x")
	r.Receive(env, 1, appendEntries{2, position{}, 4, []entry{{1, nil}, {1, x}, {2, nil}, {2, x}, {2, x}}})
	r.Checkpointed(env, engine.Checkpoint{Index: 2, Resume: resumeFrom(1)})
	r.Receive(env, 1, timeoutNow{2})
	if as == leader {
		r.Receive(env, 0, vote{3})
		r.Receive(env, 1, vote{3})
	} else {
		r.Receive(env, 1, commitNotice{3, 4})
	}
	if r.role != as || env.halted != nil {
		t.Fatalf("the member is a %s, not a %s; halted: %v", r.role, as, env.halted)
	}
	return r, env
}

func FuzzMessages(f *testing.F) {
	p := position{4, 2}
	for _, m := range []engine.Message{
		preVoteRequest{3, p}, preVote{3, true}, voteRequest{4, p}, vote{3}, newerTerm{4},
		appendEntries{3, p, 5, []entry{{3, nil}, {3, engine.Batch("y")}}}, accepted{3, 6}, commitNotice{3, 9},
		heartbeat{3, 1, 5, p, true, true}, heartbeatReply{3, 2, false, p}, timeoutNow{3},
		forward{engine.Batch("y")}, readRequest{7}, readReply{7, 4},
	} {
		f.Add(story.Join(m.Append(nil), m.Append(nil)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, as := range []role{follower, leader} {
			r, env := seasoned(t, as)
			for i, b := range story.Split(input) {
				from := engine.ID(1 + i/2%2)
				m, err := decode(from, b)
				if err != nil || env.halted != nil {
					continue
				}
				if again := m.Append(nil); !bytes.Equal(again, b) {
					t.Fatalf("%x is read as %v, which is written as %x", b, m, again)
				}
				r.Receive(env, from, m)
				r.Wake(env)
			}
		}
	})
}

func FuzzJournal(f *testing.F) {
	_, env := seasoned(f, leader)
	for index := range uint8(8) {
		f.Add(story.Join(env.records...), index, uint8(2))
	}
	f.Fuzz(func(t *testing.T, journal []byte, index, ofTerm uint8) {
		r, from := newMember(), engine.Checkpoint{Index: engine.Index(index), Resume: resumeFrom(term(ofTerm))}
		if r.Start(&lonelyEnv{}, from, numbered(story.Split(journal))) != nil {
			return
		}
		if last := r.log.last(); r.log.base.index != from.Index || r.commit < from.Index || r.commit > last.index || last.term > r.term {
			t.Fatalf("from checkpoint %d: term %d, commit %d, log from %v to %v", index, r.term, r.commit, r.log.base, last)
		}
	})
}

func TestDecoderRefusesNonsense(t *testing.T) {
	for why, b := range map[string][]byte{
		"nothing":                  nil,
		"an unknown kind":          {99, 1},
		"a trailing byte":          append(vote{1}.Append(nil), 0),
		"a vote in no term":        vote{0}.Append(nil),
		"a term near overflow":     newerTerm{wire.CounterLimit}.Append(nil),
		"an entry with no term":    preVoteRequest{1, position{1, 0}}.Append(nil),
		"a log ahead of its term":  voteRequest{2, position{1, 2}}.Append(nil),
		"an empty append":          appendEntries{term: 1}.Append(nil),
		"an entry from the future": appendEntries{term: 1, entries: []entry{{term: 2}}}.Append(nil),
		"terms that fall":          appendEntries{term: 2, entries: []entry{{term: 2}, {term: 1}}}.Append(nil),
		"an empty batch":           forward{}.Append(nil),
	} {
		if m, err := decode(1, b); err == nil {
			t.Errorf("%s was read as %v", why, m)
		}
	}
}

func TestBrokenModelHalts(t *testing.T) {
	for _, c := range []struct {
		as   role
		m    engine.Message
		want string
	}{
		{follower, appendEntries{3, position{3, 2}, 0, []entry{{term: 3}}}, "4@3 in place of 4@2"},
		{follower, heartbeat{term: 3, check: position{4, 3}}, "4@3 in place of 4@2"},
		{leader, heartbeat{term: 3}, "both lead term 3"},
		{leader, accepted{3, 7}, "never had"},
	} {
		r, env := seasoned(t, c.as)
		if r.Receive(env, 1, c.m); env.halted == nil || !strings.Contains(env.halted.Error(), c.want) {
			t.Errorf("a %s, given %v: halted with %v, want %q", c.as, c.m, env.halted, c.want)
		}
	}
}

func TestDeposedLeaderMayDifferFromACheckpoint(t *testing.T) {
	r, env := seasoned(t, follower)
	r.Receive(env, 1, appendEntries{3, position{4, 2}, 4, []entry{{term: 3}}})
	r.Checkpointed(env, engine.Checkpoint{Index: 5, Resume: resumeFrom(2)}) // committed in term 4
	r.Receive(env, 1, appendEntries{3, position{4, 2}, 4, []entry{{term: 3}, {term: 3}}})
	r.Receive(env, 1, appendEntries{3, position{5, 3}, 4, []entry{{term: 3}}})
	if last := r.log.last(); env.halted != nil || last != (position{5, 2}) {
		t.Errorf("the log ends at %v, want 5@2; halted: %v", last, env.halted)
	}
}

func TestStartRefusesMissingHistory(t *testing.T) {
	_, env := seasoned(t, follower) // a vote, then entries 1 to 5, then votes
	for want, records := range map[string][][]byte{
		"in neither the checkpoint nor the journal": env.records[3:],
		"the log ends at 1@1":                       {env.records[0], env.records[1], env.records[3]},
		"yet tells of commit 1 and term 0":          env.records[1:2],
		"malformed":                                 {{99}},
	} {
		if err := newMember().Start(env, engine.Checkpoint{}, numbered(records)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWaitingReadsAreBounded(t *testing.T) {
	r, env := seasoned(t, leader)
	for tag := range engine.Tag(2 * maxReads) {
		r.Receive(env, 1, readRequest{tag})
	}
	if n := len(r.leading.reads); n != maxReads {
		t.Errorf("%d reads wait, want %d", n, maxReads)
	}
}
