package pbft

import (
	"bytes"
	"slices"
	"testing"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/story"
)

var noCheckpoint bft.Certificate

// changesToView5 disagree on the checkpoint, and on number 18.
func changesToView5() []viewChange {
	return []viewChange{
		change(0, 5, noCheckpoint, prepared(3, 0, "old"), prepared(18, 2, "x")),
		change(1, 5, stableAt(16), prepared(18, 4, "y")),
		change(3, 5, noCheckpoint, prepared(20, 1, "z")),
	}
}

// validMessages has one of each kind, all from member 1.
func validMessages() []engine.Message {
	return []engine.Message{
		proposal(21, 5, "x"),
		prepare{as(1).Sign(claim(prepareClaim, 2, 0, "x"))},
		commit{as(1).Sign(claim(commitClaim, 2, 0, "x"))},
		checkpoint{as(1).Sign(claim(checkpointClaim, 16, 0, "history"))},
		stableCheckpoint{stableAt(32)},
		change(1, 6, stableAt(16), prepared(18, 4, "y")),
		as(1).signNewView(5, changesToView5()),
		status{asking: true, view: 1, installed: 0, stable: 0, last: 0, accepted: 1},
	}
}

func TestNewViewKeepsTheLatestPreparedAboveTheHighestCheckpoint(t *testing.T) {
	m, err := as(self).decode(1, as(1).signNewView(5, changesToView5()).Append(nil))
	if err != nil {
		t.Fatal(err)
	}
	p, env := start(t, config(self))
	p.Receive(env, 1, m)
	var got []engine.Digest
	for _, s := range p.log {
		got = append(got, s.digest)
	}
	if want := []engine.Digest{null, request("y").Digest(), null, request("z").Digest()}; p.low() != 16 || !slices.Equal(got, want) {
		t.Errorf("above %d the view assigns %x, want %x above 16", p.low(), got, want)
	}
}

func TestEveryByteOfASignedMessageCounts(t *testing.T) {
	g := as(self)
	for _, m := range validMessages() {
		b := m.Append(nil)
		if _, err := g.decode(1, b); err != nil {
			t.Errorf("%v: %v", m, err)
		}
		if _, unsigned := m.(status); unsigned {
			continue
		}
		for i := range b {
			altered := slices.Clone(b)
			altered[i] ^= 1
			if got, err := g.decode(1, altered); err == nil {
				t.Errorf("%v with byte %d altered is taken as %v", m, i, got)
			}
		}
	}
}

func TestWellSignedLiesAreRefused(t *testing.T) {
	x := claim(prepareClaim, 1, 0, "x")
	relabelled := prepared(1, 0, "x")
	relabelled.Round = 3
	newViewWith := func(edit func(*newView)) newView {
		m := as(1).signNewView(5, changesToView5())
		edit(&m)
		m.Vote = as(1).Sign(engine.Claim{Slot: m.Slot, Digest: digestOfReports(m.reports)})
		return m
	}
	for name, m := range map[string]engine.Message{
		"a backup proposes":              prePrepare{as(1).Sign(x), request("x")},
		"another request than is signed": prePrepare{as(0).Sign(x), request("y")},
		"a prepare as a commit":          commit{as(1).Sign(x)},
		"a learner votes":                prepare{as(learner).Sign(x)},
		"number 0":                       prepare{as(1).Sign(claim(prepareClaim, 0, 0, "x"))},
		"a checkpoint out of turn":       checkpoint{as(1).Sign(claim(checkpointClaim, 17, 0, "history"))},
		"a checkpoint with no quorum":    stableCheckpoint{certify(stableAt(16).Claim, 0, 1, learner)},

		"another's view-change":         change(3, 1, noCheckpoint),
		"a change to view 0":            change(1, 0, noCheckpoint),
		"prepared by no quorum":         change(1, 1, noCheckpoint, certify(x, 0, 1)),
		"an old certificate relabelled": change(1, 4, noCheckpoint, relabelled),
		"prepared in the coming view":   change(1, 1, noCheckpoint, prepared(1, 1, "x")),
		"prepared past the window":      change(1, 1, noCheckpoint, prepared(window+1, 0, "x")),
		"prepared below the window":     change(1, 1, stableAt(16), prepared(16, 0, "x")),
		"one number prepared twice":     change(1, 2, noCheckpoint, prepared(1, 0, "x"), prepared(1, 1, "y")),

		"a backup begins a view":     as(3).signNewView(5, changesToView5()),
		"reports of no quorum":       as(1).signNewView(5, changesToView5()[:2]),
		"reports for another view":   as(1).signNewView(9, changesToView5()),
		"one report twice":           newViewWith(func(m *newView) { m.reports = append(m.reports, m.reports[2]) }),
		"a prepared request dropped": newViewWith(func(m *newView) { m.prepared = m.prepared[:1] }),
		"an earlier view preferred":  newViewWith(func(m *newView) { m.prepared[0] = prepared(18, 2, "x") }),
		"a report trimmed":           newViewWith(func(m *newView) { m.reports[2].prepared, m.prepared = nil, m.prepared[:1] }),
		"another checkpoint":         newViewWith(func(m *newView) { m.stable = stableAt(32) }),
	} {
		if _, err := as(self).decode(1, m.Append(nil)); err == nil {
			t.Errorf("%s: %v is taken", name, m)
		}
	}
}

func TestOnlyAQuorumsCommitsProveADecision(t *testing.T) {
	proves := func(cert bft.Certificate) bool {
		return as(self).proven(bft.Decision{Index: 1, Payload: request("x"), Proof: cert.Append(nil)})
	}
	if !proves(certify(claim(commitClaim, 1, 7, "x"), 0, 1, 3)) {
		t.Error("a sound proof is refused")
	}
	for name, cert := range map[string]bft.Certificate{
		"prepares":        prepared(1, 0, "x"),
		"no quorum":       certify(claim(commitClaim, 1, 0, "x"), 0, 1),
		"another number":  certify(claim(commitClaim, 2, 0, "x"), 0, 1, 3),
		"another request": certify(claim(commitClaim, 1, 0, "y"), 0, 1, 3),
	} {
		if proves(cert) {
			t.Errorf("%s: taken as proof", name)
		}
	}
}

// FuzzMessages requires that a message has one encoding, that none makes a member
// panic even when every signature passes, and that it can then still restart.
func FuzzMessages(f *testing.F) {
	var all [][]byte
	for _, m := range validMessages() {
		f.Add(story.Join(m.Append(nil)))
		all = append(all, m.Append(nil))
	}
	f.Add(story.Join(all...))
	f.Add(story.Join([]byte{0x80, 0, 0, 'x'}, []byte{0x81, 1, 1, 9}, []byte{0x82, 1})) // share, have, fetch
	f.Fuzz(func(t *testing.T, input []byte) {
		cfg := config(self)
		cfg.Keys = story.Credulous{Keys: cfg.Keys}
		p, env := start(t, cfg)
		decide(p, env, 1, "x")
		for _, b := range story.Split(input) {
			m, err := p.decode(1, b)
			if err != nil {
				continue
			}
			if !bytes.Equal(m.Append(nil), b) {
				t.Fatalf("%x is read as %v, which is written %x", b, m, m.Append(nil))
			}
			p.Receive(env, 1, m)
			p.Wake(env)
		}
		again, _ := Protocol().New(cfg)
		if err := again.Start(&lonelyEnv{}, engine.Checkpoint{}, journalOf(env.records)); err != nil {
			t.Fatal(err)
		}
	})
}
