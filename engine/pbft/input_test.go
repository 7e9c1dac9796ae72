package pbft

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/story"
)

// These tests give one member what no sound peer or disk would.

func TestAFloodTakesBoundedRoom(t *testing.T) {
	p, env := start(t, config(self))
	liar := as(0)
	for i := range 5000 {
		n, batch := engine.Index(i+1), fmt.Sprintf("%0*d", messageBytes, i)
		for _, v := range []view{0, view(4 * i)} {
			p.Receive(env, 0, proposal(n, v, batch))
			p.Receive(env, 0, commit{liar.Sign(claim(commitClaim, n, v, batch))})
		}
		p.Receive(env, 0, checkpoint{liar.Sign(claim(checkpointClaim, period*n, 0, batch))})
		p.Receive(env, 0, change(0, view(i+1), noCheckpoint))
	}
	waiting := p.inbox.Take(func(numbered) bool { return true })
	for _, c := range []struct {
		what       string
		got, limit int
	}{
		{"slots", len(p.log), window},
		{"checkpoint tallies", len(p.tallies), window / period},
		{"early messages", len(waiting), 3 * window},
		{"bytes of requests", p.archive.HeldBytes(), acceptedMessages * messageBytes},
		{"journal records", len(env.records), 2 * window},
		{"view changes", int(p.view), 0},
	} {
		if c.got > c.limit {
			t.Errorf("%d %s, want at most %d", c.got, c.what, c.limit)
		}
	}
}

func TestTwoStatementsForOneViewAreEvidence(t *testing.T) {
	other := changesToView5()
	other[2] = change(3, 5, noCheckpoint)
	for kind, pair := range map[string][2]engine.Message{
		viewChangeClaim: {change(1, 5, noCheckpoint), change(1, 5, stableAt(16))},
		newViewClaim:    {as(1).signNewView(5, changesToView5()), as(1).signNewView(5, other)},
	} {
		p, env := start(t, config(self))
		for _, m := range []engine.Message{pair[0], pair[0], pair[1]} {
			p.Receive(env, 1, m)
		}
		if len(env.accused) != 1 || env.accused[0].Signer != 1 || env.accused[0].Kind != kind || !env.accused[0].Proven(p.Keys) {
			t.Errorf("two of %s yield %+v", kind, env.accused)
		}
	}
}

func TestAQuorumForAnotherHistoryHaltsTheMember(t *testing.T) {
	p, env := start(t, config(self))
	for n := range engine.Index(period) {
		decide(p, env, n+1, "x")
	}
	if env.committed != period || env.halted != nil {
		t.Fatalf("committed %d, halted: %v", env.committed, env.halted)
	}
	p.Receive(env, 1, stableCheckpoint{stableAt(period)})
	if env.halted == nil || !strings.Contains(env.halted.Error(), "a third of the weight") {
		t.Errorf("halted: %v", env.halted)
	}
}

func TestAForeignDiskIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		from   engine.Checkpoint
		record []byte
	}{
		"resume point":        {from: engine.Checkpoint{Index: 3, Resume: []byte{1}}, record: stableAt(16).Append([]byte{stableRecord})},
		"kind of record":      {record: []byte{9}},
		"short record":        {record: []byte{acceptedRecord, 1, 0}},
		"message of no place": {record: status{}.Append([]byte{messageRecord})},
	} {
		e, _ := Protocol().New(config(self))
		if err := e.Start(&lonelyEnv{}, c.from, journalOf([][]byte{c.record})); err == nil {
			t.Errorf("%s: the member starts", name)
		}
	}
}

// FuzzJournal requires an error or a start, and never a panic.
func FuzzJournal(f *testing.F) {
	p, env := start(f, config(self))
	decide(p, env, 1, "x")
	p.changeView(env, 1)
	p.Receive(env, 1, as(1).signNewView(5, changesToView5()))
	p.release(env)
	for i := range env.records {
		f.Add(story.Join(slices.Delete(slices.Clone(env.records), i, i+1)...))
	}
	f.Fuzz(func(_ *testing.T, input []byte) {
		e, _ := Protocol().New(config(self))
		if env := (&lonelyEnv{}); e.Start(env, engine.Checkpoint{}, journalOf(story.Split(input))) == nil {
			e.Wake(env)
		}
	})
}
