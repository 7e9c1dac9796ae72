package epaxos

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/story"
	"github.com/synod/synod/internal/wire"
)

// These tests give one member what no sound peer or disk would.

var x = engine.Batch("x")

func newMember(weights ...engine.Weight) *epaxos {
	e, _ := Protocol().New(engine.Config{Weights: weights, Rand: rand.New(rand.NewPCG(1, 1)), Timeout: time.Second, MessageBytes: 16})
	return e.(*epaxos)
}

// seasoned returns n1, which has executed n2.1, holds the decision of n2.3,
// is recovering n2.2 and has proposed n1.1.
func seasoned(t testing.TB) (*epaxos, *story.Lonely) {
	p, env := newMember(1, 1, 1), &story.Lonely{}
	if err := p.Start(env, engine.Checkpoint{}, story.Numbered(nil)); err != nil {
		t.Fatal(err)
	}
	p.Receive(env, 2, heartbeat{progress{0, vector{0, 0, 0}}, 0b001, true})
	p.Receive(env, 1, preAccept{id{1, 1}, value{vector{0, 0, 0}, x}})
	p.Receive(env, 1, commit{id{1, 1}, value{deps: vector{0, 0, 0}}})
	p.Receive(env, 1, commit{id{1, 3}, value{vector{0, 2, 0}, x}})
	p.Wake(env)
	if !p.Submit(env, x) || p.done.index != 1 || p.find(id{1, 2}).attempt == nil {
		t.Fatalf("the member is not as described: %+v", p)
	}
	return p, env
}

func FuzzMessages(f *testing.F) {
	own, gap, other, first := id{0, 1}, id{1, 2}, id{1, 4}, ballot(0).next(0)
	v, w, at := value{vector{0, 1, 0}, x}, value{vector{0, 3, 0}, x}, progress{0, vector{0, 0, 0}}
	for _, m := range []engine.Message{
		preAccept{other, w}, preAcceptOK{own, w.deps}, accept{other, 0, w}, acceptOK{own, 0}, commit{gap, v},
		recoverRequest{own, first.next(1)}, recoverOK{gap, first, 0, preAccepted, v}, validate{gap, first.next(1), v},
		validateOK{gap, first, false, []id{own}}, waiting{own, 2}, refusal{own, first.next(2)},
		heartbeat{at, 0b101, true}, fetch{at}, decisions{[]commit{{gap, value{}}}, true}, forgotten{7}, forward{x},
	} {
		f.Add(story.Join(m.Append(nil), m.Append(nil), m.Append(nil)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		p, env := seasoned(t)
		for i, b := range story.Split(input) {
			from := engine.ID(1 + i%2)
			m, err := p.codec().decode(from, b)
			if err != nil || env.Halted != nil {
				continue
			}
			if again := m.Append(nil); !bytes.Equal(again, b) {
				t.Fatalf("%x is read as %v, which is written as %x", b, m, again)
			}
			p.Receive(env, from, m)
			env.Time = env.Time.Add(time.Second / 10)
			p.Wake(env)
		}
	})
}

func FuzzJournal(f *testing.F) {
	_, env := seasoned(f)
	f.Add(story.Join(env.Records...), []byte(nil))
	f.Add(story.Join(env.Records...), frontier{1, vector{0, 2, 0}, vector{0, 2, 0}}.resume())
	f.Fuzz(func(t *testing.T, journal, resume []byte) {
		p, from := newMember(1, 1, 1), engine.Checkpoint{Index: engine.Index(min(len(resume), 1)), Resume: resume}
		if p.Start(&story.Lonely{}, from, story.Numbered(story.Split(journal))) != nil {
			return
		}
		for in := range p.instances() {
			if p.done.executed.has(in.id) || !p.known.has(in.id) || !in.value().isWhole() {
				t.Fatalf("%+v is open, with %v executed and %v known", in, p.done.executed, p.known)
			}
		}
	})
}

func TestDecoderRefusesNonsense(t *testing.T) {
	i, v := id{1, 1}, value{vector{0, 0, 0}, x}
	for why, m := range map[string]engine.Message{
		"a stranger's instance":           commit{id{3, 1}, value{}},
		"instance 0":                      commit{id{1, 0}, value{}},
		"a number near overflow":          commit{id{1, wire.CounterLimit}, value{}},
		"a short vector":                  preAcceptOK{i, vector{0, 0}},
		"an instance that needs itself":   preAcceptOK{i, vector{0, 1, 0}},
		"a pre-accept with no batch":      preAccept{i, value{deps: v.deps}},
		"a pre-accept of another's":       preAccept{id{2, 1}, v},
		"a Nop with a batch":              commit{i, value{batch: x}},
		"an accept in another's ballot":   accept{i, ballot(0).next(2), v},
		"a recovery at ballot 0":          recoverRequest{i, 0},
		"a stranger's ballot":             refusal{i, ballot(0).next(3)},
		"a vote from the future":          recoverOK{i, ballot(0).next(0), ballot(0).next(1), accepted, v},
		"a vote for a batch that is lost": recoverOK{i, ballot(0).next(0), 0, accepted, value{deps: v.deps}},
		"an empty batch":                  forward{},
	} {
		if got, err := codec(3).decode(1, m.Append(nil)); err == nil {
			t.Errorf("%s was read as %v", why, got)
		}
	}
}

func TestBrokenModelHalts(t *testing.T) {
	for want, m := range map[string]commit{
		"n2.3 was committed as deps=[0,2,0] and as nop":   {id{1, 3}, value{}},
		"n3.1 was committed as deps=[0,0,0], in no order": {id{2, 1}, value{vector{0, 0, 0}, x}},
	} {
		p, env := seasoned(t)
		if p.Receive(env, 1, m); env.Halted == nil || !strings.Contains(env.Halted.Error(), want) {
			t.Errorf("halted with %v, want %q", env.Halted, want)
		}
	}
}

func TestStartRefusesAMissingBatch(t *testing.T) {
	_, env := seasoned(t)
	err := newMember(1, 1, 1).Start(&story.Lonely{}, engine.Checkpoint{}, story.Numbered(env.Records[1:]))
	if err == nil || !strings.Contains(err.Error(), "n2.1 is in neither") {
		t.Errorf("got %v", err)
	}
}

func TestQuorumsAreThoseOfThePaper(t *testing.T) {
	for n, want := range map[engine.Weight][2]engine.Weight{1: {1, 1}, 2: {2, 2}, 3: {2, 2}, 4: {3, 3}, 5: {3, 3}, 7: {4, 5}, 9: {5, 6}} {
		if p := newMember(n); [2]engine.Weight{n - p.f, n - p.e} != want {
			t.Errorf("of %d, the quorums are %d and %d, want %v", n, n-p.f, n-p.e, want)
		}
	}
}
