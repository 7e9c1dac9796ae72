package tendermint

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/story"
	"github.com/synod/synod/internal/wire"
)

// These tests give the last of four members what no sound peer or disk would.

const self engine.ID = 3

// lonelyEnv keeps the journal and what was sent, and delivers nothing.
type lonelyEnv struct {
	story.Unheard
	now     engine.Time
	records [][]byte
	sent    []engine.Message
	commits int
}

func (e *lonelyEnv) Append(parts ...[]byte) engine.Seq {
	e.records = append(e.records, bytes.Join(parts, nil))
	return engine.Seq(len(e.records))
}

func (*lonelyEnv) Halt(reason error)                       { panic(reason) }
func (e *lonelyEnv) Now() engine.Time                      { return e.now }
func (e *lonelyEnv) Send(m engine.Message, _ ...engine.ID) { e.sent = append(e.sent, m) }
func (e *lonelyEnv) Commit(engine.Commit)                  { e.commits++ }

func config(id engine.ID) engine.Config {
	return engine.Config{Self: id, Weights: engine.Weights{1, 1, 1, 1}, Keys: story.Keys(id, 4), Timeout: time.Second, MessageBytes: 16}
}

// trustingKeys let a fuzzer past the signatures.
type trustingKeys struct{ engine.Keys }

func (trustingKeys) Verify(signer engine.ID, _ engine.Claim, _ engine.Signature) bool {
	return signer < 4
}

func newMember(keys engine.Keys) (*tendermint, engine.Decoder) {
	cfg := config(self)
	cfg.Keys = keys
	e, decode := Protocol().New(cfg)
	return e.(*tendermint), decode
}

func numbered(records [][]byte) iter.Seq2[engine.Seq, []byte] {
	return func(yield func(engine.Seq, []byte) bool) {
		for i, b := range records {
			if !yield(engine.Seq(i+1), b) {
				return
			}
		}
	}
}

func valueOf(born roundNumber, batch string) value {
	return newValue(born, bft.NewPayload(engine.Batch(batch)))
}

func voteOf(signer engine.ID, s step, height, round uint64, id engine.Digest) bft.Vote {
	return bft.NewCommittee(config(signer)).Sign(engine.Claim{Slot: engine.Slot{Kind: string(s), Height: height, Round: round}, Digest: id})
}

func certify(s step, height, round uint64, v value, signers ...engine.ID) *bft.Certificate {
	var cert bft.Certificate
	for _, id := range signers {
		signed := voteOf(id, s, height, round, v.id)
		cert.Claim, cert.Signatures = signed.Claim, append(cert.Signatures, signed.Signature)
		cert.Signers.Add(id)
	}
	return &cert
}

// decided is the archive's message with one decision.
func decided(index engine.Index, v value, cert *bft.Certificate) []byte {
	return wire.AppendBytes(v.payload.Append(append(wire.AppendUint([]byte{0x83}, index), 1)), proof(v.born, *cert))
}

var x, y = valueOf(0, "x"), valueOf(0, "y")

// seasoned returns a member that has decided x, and is locked on y at height 2.
func seasoned(t testing.TB, keys engine.Keys) (*tendermint, engine.Decoder, *lonelyEnv) {
	m, decode := newMember(keys)
	env := &lonelyEnv{}
	if err := m.Start(env, engine.Checkpoint{}, numbered(nil)); err != nil {
		t.Fatal(err)
	}
	for i, v := range []value{x, y} {
		height, proposer := uint64(i+1), engine.ID(i)
		m.Receive(env, proposer, &proposal{prevote: voteOf(proposer, prevote, height, 0, v.id), value: v})
		for id := range self {
			m.Receive(env, id, vote{voteOf(id, prevote, height, 0, v.id)})
		}
		for id := range self {
			m.Receive(env, id, vote{voteOf(id, precommit, 1, 0, x.id)})
		}
	}
	if env.commits != 1 || m.locked == nil || m.locked.id != y.id {
		t.Fatalf("%d commits, and a lock on %v", env.commits, m.locked)
	}
	return m, decode, env
}

func soundMessages() [][]byte {
	z := valueOf(1, "z")
	return [][]byte{
		vote{voteOf(2, precommit, 2, 0, y.id)}.Append(nil),
		(&proposal{prevote: voteOf(2, prevote, 2, 1, z.id), value: z}).Append(nil),
		(&proposal{voteOf(2, prevote, 2, 5, z.id), z, certify(prevote, 2, 1, z, 0, 1, 2)}).Append(nil),
		relay{voteOf(0, prevote, 2, 1, nilID), voteOf(1, precommit, 2, 1, z.id)}.Append(nil),
		validValue{z, *certify(prevote, 2, 1, z, 0, 1, 2)}.Append(nil),
		decided(2, y, certify(precommit, 2, 0, y, 0, 1, 2)),
		{0x80, 0, 1, 'z'}, {0x81, 1, 1, 9}, {0x82, 1}, // share, have, fetch
	}
}

// FuzzMessages also checks that, whatever a member is told, it signs nothing twice.
func FuzzMessages(f *testing.F) {
	for _, m := range soundMessages() {
		f.Add(story.Join(m, m), true)
	}
	f.Add(story.Join(soundMessages()...), true)
	f.Add(story.Join(soundMessages()...), false)
	f.Fuzz(func(t *testing.T, input []byte, trusting bool) {
		keys := config(self).Keys
		if trusting {
			keys = trustingKeys{keys}
		}
		m, decode, env := seasoned(t, keys)
		for _, b := range story.Split(input) {
			for from := range self {
				msg, err := decode(from, b)
				if err != nil {
					continue
				}
				if again := msg.Append(nil); !bytes.Equal(again, b) {
					t.Fatalf("%x is read as %v, which is written as %x", b, msg, again)
				}
				m.Receive(env, from, msg)
				env.now = env.now.Add(time.Second / 8)
				m.Wake(env)
				m.Status()
			}
		}
		signed := map[engine.Slot]bool{}
		for _, msg := range env.sent {
			if b, ok := msg.(ballot); ok {
				if signed[b.signed().Slot] {
					t.Fatalf("%v is the second vote in its slot", b)
				}
				signed[b.signed().Slot] = true
			}
		}
	})
}

func FuzzJournal(f *testing.F) {
	_, _, env := seasoned(f, config(self).Keys)
	for index := range uint8(3) {
		f.Add(story.Join(env.records...), index)
	}
	f.Fuzz(func(t *testing.T, journal []byte, index uint8) {
		m, _ := newMember(config(self).Keys)
		env := &lonelyEnv{}
		if m.Start(env, engine.Checkpoint{Index: engine.Index(index)}, numbered(story.Split(journal))) != nil {
			return
		}
		if int(m.index) != int(index)+env.commits+1 || m.locked != nil && m.locked.round() > m.round.number {
			t.Fatalf("from checkpoint %d and %d commits: height %d, round %d, lock %v", index, env.commits, m.index, m.round.number, m.locked)
		}
	})
}

func TestDecoder(t *testing.T) {
	_, decode := newMember(config(self).Keys)
	for _, b := range soundMessages() {
		if _, err := decode(2, b); err != nil {
			t.Errorf("%x: %v", b, err)
		}
	}
	again := func(polka *bft.Certificate) []byte {
		return (&proposal{voteOf(2, prevote, 1, 2, x.id), x, polka}).Append(nil)
	}
	relabelled, doubled := certify(prevote, 1, 0, x, 0, 1, 2), certify(prevote, 1, 0, x, 0, 1, 2)
	relabelled.Round, doubled.Signatures[0] = 1, doubled.Signatures[1]
	promoted := voteOf(2, prevote, 1, 0, x.id)
	promoted.Kind = string(precommit)
	empty := newValue(0, bft.Payload{})
	for why, b := range map[string][]byte{
		"nothing":                        nil,
		"an unknown kind":                {99, 1},
		"a trailing byte":                append(vote{voteOf(2, prevote, 1, 0, x.id)}.Append(nil), 0),
		"a vote at no height":            vote{voteOf(2, prevote, 0, 0, x.id)}.Append(nil),
		"a round near overflow":          vote{voteOf(2, prevote, 1, bft.MaxPosition+1, x.id)}.Append(nil),
		"another's vote as its own":      vote{voteOf(1, prevote, 1, 0, x.id)}.Append(nil),
		"a prevote as a precommit":       vote{promoted}.Append(nil),
		"a value that was not signed":    (&proposal{prevote: voteOf(2, prevote, 1, 0, x.id), value: y}).Append(nil),
		"an empty value":                 (&proposal{prevote: voteOf(2, prevote, 1, 0, empty.id), value: empty}).Append(nil),
		"an old value with no polka":     again(nil),
		"a polka of too few":             again(certify(prevote, 1, 0, x, 0, 1)),
		"a polka for another value":      again(certify(prevote, 1, 0, y, 0, 1, 2)),
		"a polka of another height":      again(certify(prevote, 2, 0, x, 0, 1, 2)),
		"a polka of the same round":      again(certify(prevote, 1, 2, x, 0, 1, 2)),
		"a relabelled polka":             again(relabelled),
		"a signature counted twice":      again(doubled),
		"an empty relay":                 relay{}.Append(nil),
		"a long relay":                   slices.Repeat(relay{voteOf(0, prevote, 1, 0, x.id)}, 6).Append(nil),
		"a relay of two heights":         relay{voteOf(0, prevote, 1, 0, x.id), voteOf(1, prevote, 2, 0, x.id)}.Append(nil),
		"a decision by prevotes":         decided(1, x, certify(prevote, 1, 0, x, 0, 1, 2)),
		"a decision of another height":   decided(2, x, certify(precommit, 1, 0, x, 0, 1, 2)),
		"a decision for another value":   decided(1, y, certify(precommit, 1, 0, x, 0, 1, 2)),
		"a decision with a false origin": decided(1, valueOf(1, "x"), certify(precommit, 1, 1, x, 0, 1, 2)),
	} {
		if m, err := decode(2, b); err == nil {
			t.Errorf("%s was read as %v", why, m)
		}
	}
}

func TestStartRefusesMissingHistory(t *testing.T) {
	_, _, env := seasoned(t, config(self).Keys)
	r := env.records // prevote, x, lock, decision; prevote, y, lock
	for want, records := range map[string][][]byte{
		"in neither the checkpoint nor the journal": r[4:],
		"lacks its value":   {r[0], r[2]},
		"lacks its payload": {r[0], r[3]},
		"out of order":      {r[1], r[2], r[0]},
		"malformed":         {{99}},
	} {
		m, _ := newMember(config(self).Keys)
		if err := m.Start(env, engine.Checkpoint{}, numbered(records)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFloodIsBounded(t *testing.T) {
	m, _, env := seasoned(t, config(self).Keys)
	m.Receive(env, 1, vote{voteOf(1, prevote, 3, 0, x.id)})
	for n := range uint64(10 * earlyMessages) {
		m.Receive(env, 0, vote{voteOf(0, prevote, 2+n%2, 1+n, nilID)})
	}
	kept := m.early.Take(func(ballot) bool { return true })
	if len(kept) != earlyMessages+1 || kept[earlyMessages].From != 1 || m.round.number != 0 {
		t.Errorf("%d early messages are kept, in round %d; want %d of the liar's and one other, in round 0", len(kept), m.round.number, earlyMessages)
	}
	for n := range uint64(100) {
		m.Receive(env, 1, vote{voteOf(1, prevote, 2, n, nilID)})
	}
	if len(m.rounds) != pastRounds+1 || m.round.number != 99 {
		t.Errorf("%d rounds are kept, up to %d", len(m.rounds), m.round.number)
	}
}
