package hotstuff

import (
	"bytes"
	"slices"
	"testing"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/story"
	"github.com/synod/synod/internal/wire"
)

// signedMessages has one of each kind that is signed, all from member 1.
func signedMessages() []engine.Message {
	return []engine.Message{
		block9,
		vote{as(1).Sign(voteClaim(block2.header.ref()))},
		timeoutBy(1, block9.warrant, 16, 1),
		advance{certified(block10)},
	}
}

func TestEveryByteOfASignedMessageCounts(t *testing.T) {
	c := as(self) // it remembers the good signatures, which must not help the bad
	for _, m := range signedMessages() {
		b := m.Append(nil)
		if _, err := c.decode(1, b); err != nil {
			t.Errorf("%v: %v", m, err)
		}
		for i := range b {
			altered := slices.Clone(b)
			altered[i] ^= 1
			got, err := c.decode(1, altered)
			if p, ok := got.(proposal); err == nil && (!ok || p.committed == 0) { // that is only a hint
				t.Errorf("%v with byte %d altered is taken as %v", m, i, got)
			}
		}
	}
}

func TestWellSignedLiesAreRefused(t *testing.T) {
	qc1, qc2 := certified(block1).qc, certified(block2).qc
	relabelled := qc2
	relabelled.header.round = 7
	swapped := block9
	swapped.payload = payloadOf("other")
	doubled := timedOutWith(8, 0, 0)
	doubled.timeouts = append(doubled.timeouts, doubled.timeouts[1])
	withLearner := timedOutWith(8, 0, 0)
	withLearner.timeouts = append(withLearner.timeouts, as(learner).Sign(timeoutClaim(8, 0)))
	moved := timedOutWith(8, 0, 0, 0)
	moved.round = 16

	for name, m := range map[string]engine.Message{
		"a proposal out of turn":            proposalBy(1, warrant{qc: qc1}, "x"),
		"a proposal below what a TC tells":  proposalOn(warrant{qc1, timedOutWith(8, 1, 2, 0)}, "x"),
		"another payload than is signed":    swapped,
		"another's vote":                    vote{as(0).Sign(voteClaim(qc1.ref))},
		"a vote in round 0":                 vote{as(1).Sign(voteClaim(ref{}))},
		"a vote with a height":              vote{as(1).Sign(engine.Claim{Slot: engine.Slot{Kind: voteKind, Height: 1, Round: 1}})},
		"a timeout as a vote":               vote{as(1).Sign(timeoutClaim(8, 0))},
		"a timeout in mid-turn":             timeoutBy(1, warrant{qc: qc2}, 3, 2),
		"a timeout for a turn not reached":  timeoutBy(1, warrant{qc: qc2}, 16, 2),
		"a timeout that boasts of a QC":     timeoutBy(1, warrant{qc: qc1}, 8, 2),
		"a QC of no quorum":                 advance{warrant{qc: signedBy(block1.header, 0, 1)}},
		"a QC that counts a learner":        advance{warrant{qc: signedBy(block1.header, 0, 1, learner)}},
		"a QC relabelled":                   advance{warrant{qc: relabelled}},
		"a TC of no quorum":                 advance{warrant{tc: timedOutWith(8, 0, 0)}},
		"a TC that counts one member twice": advance{warrant{tc: doubled}},
		"a TC that counts a learner":        advance{warrant{tc: withLearner}},
		"a TC relabelled":                   advance{warrant{tc: moved}},
	} {
		if _, err := as(self).decode(1, m.Append(nil)); err == nil {
			t.Errorf("%s: %v is taken", name, m)
		}
	}
	if _, err := as(self).decode(learner, timeoutBy(learner, warrant{}, 8, 0).Append(nil)); err == nil {
		t.Error("a learner's timeout is taken")
	}
}

func TestOnlyATwoChainProvesADecision(t *testing.T) {
	proves := func(index engine.Index, batch string, qc quorumCert, blocks ...proposal) bool {
		p := proof{qc: qc}
		for _, b := range blocks {
			p.headers = append(p.headers, b.header)
		}
		return as(self).proven(bft.Decision{Index: index, Payload: payloadOf(batch), Proof: p.encode()})
	}
	qc2, qc9, qc10 := certified(block2).qc, certified(block9).qc, certified(block10).qc
	if !proves(1, "a", qc2, block1) || !proves(2, "b", qc10, block2, block9) {
		t.Error("a sound proof is refused")
	}
	for name, taken := range map[string]bool{
		"a gap in the rounds": proves(2, "b", qc9, block2),
		"the block's own QC":  proves(2, "b", qc2, block2),
		"a link left out":     proves(1, "a", qc10, block1, block9),
		"another index":       proves(2, "a", qc2, block1),
		"another payload":     proves(1, "x", qc2, block1),
		"no quorum":           proves(1, "a", signedBy(block2.header, 0, 1), block1),
		"no header":           proves(1, "a", certified(block1).qc),
	} {
		if taken {
			t.Errorf("%s: taken as proof", name)
		}
	}
}

// FuzzMessages requires that a message has one encoding, that none makes a member
// panic even when every signature passes, and that it can then still restart.
func FuzzMessages(f *testing.F) {
	decided := proof{[]header{block2.header, block9.header}, certified(block10).qc}.encode()
	all := [][]byte{
		{0x80, 0, 0, 'x'}, {0x81, 1, 1, 9}, {0x82, 1}, // share, have, fetch
		wire.AppendBytes(block2.payload.Append([]byte{0x83, 2, 1}), decided),
	}
	for _, m := range append(signedMessages(), blockRequest{block2.header.ref()}, blockReply{10, block9.header.ref(), block10.payload}) {
		all = append(all, m.Append(nil))
	}
	for _, b := range all {
		f.Add(story.Join(b))
	}
	f.Add(story.Join(all...))
	f.Fuzz(func(t *testing.T, input []byte) {
		cfg := config(self)
		cfg.Keys = story.Credulous{Keys: cfg.Keys}
		h, env := start(t, cfg)
		offer(h, env, block1, block2)
		for _, b := range story.Split(input) {
			m, err := h.c.decode(1, b)
			if err != nil || env.halted != nil {
				continue
			}
			if !bytes.Equal(m.Append(nil), b) {
				t.Fatalf("%x is read as %v, which is written %x", b, m, m.Append(nil))
			}
			h.Receive(env, 1, m)
			h.Wake(env)
		}
		if again, _ := start(t, cfg, env.records...); again.promises != h.promises || again.tree.root != h.tree.root {
			t.Fatalf("promises %v at %v are %v at %v after a restart", h.promises, h.tree.root, again.promises, again.tree.root)
		}
	})
}

func FuzzJournal(f *testing.F) {
	h, env := start(f, config(self))
	offer(h, env, block1, block2, block9, block10)
	f.Add(story.Join(env.records...), false)
	f.Add(story.Join(env.records[3:]...), true)
	f.Fuzz(func(t *testing.T, journal []byte, checkpointed bool) {
		var from engine.Checkpoint
		if checkpointed {
			from = engine.Checkpoint{Index: 1, Resume: block1.header.ref().append(nil)}
		}
		e, _ := Protocol().New(config(self))
		env := &lonelyEnv{committed: from.Index}
		if e.Start(env, from, numbered(story.Split(journal))) != nil {
			return
		}
		if h := e.(*hotstuff); h.tree.root.height != env.committed || h.archive.Last() != env.committed {
			t.Fatalf("committed %d, with the tree at %d and the archive at %d", env.committed, h.tree.root.height, h.archive.Last())
		}
	})
}
