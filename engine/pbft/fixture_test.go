package pbft

import (
	"bytes"
	"iter"
	"testing"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/story"
)

// lonelyEnv sends nothing, and keeps what a test may ask about.
type lonelyEnv struct {
	story.Unheard
	records   [][]byte
	committed engine.Index
	accused   []engine.Equivocation
	halted    error
}

func (e *lonelyEnv) Append(parts ...[]byte) engine.Seq {
	e.records = append(e.records, bytes.Join(parts, nil))
	return engine.Seq(len(e.records))
}

func (e *lonelyEnv) Commit(c engine.Commit)       { e.committed = c.Index }
func (e *lonelyEnv) Accuse(p engine.Equivocation) { e.accused = append(e.accused, p) }
func (e *lonelyEnv) Halt(reason error)            { e.halted = reason }

const (
	self         = 2 // the member under test
	learner      = 4
	messageBytes = 16
)

// config is that of four voters and a learner.
func config(id engine.ID) engine.Config {
	weights := engine.Weights{1, 1, 1, 1, 0}
	return engine.Config{Self: id, Weights: weights, Keys: story.Keys(id, len(weights)), Timeout: time.Second, MessageBytes: messageBytes}
}

func as(id engine.ID) group { return newGroup(config(id)) }

func journalOf(records [][]byte) iter.Seq2[engine.Seq, []byte] {
	return func(yield func(engine.Seq, []byte) bool) {
		for i, b := range records {
			if !yield(engine.Seq(i+1), b) {
				return
			}
		}
	}
}

func start(t testing.TB, cfg engine.Config) (*pbft, *lonelyEnv) {
	e, _ := Protocol().New(cfg)
	env := &lonelyEnv{}
	if err := e.Start(env, engine.Checkpoint{}, journalOf(nil)); err != nil {
		t.Fatal(err)
	}
	return e.(*pbft), env
}

func request(batch string) bft.Payload { return bft.NewPayload(engine.Batch(batch)) }

func claim(kind string, n engine.Index, v view, batch string) engine.Claim {
	return engine.Claim{Slot: at(kind, n, v), Digest: request(batch).Digest()}
}

func proposal(n engine.Index, v view, batch string) prePrepare {
	return prePrepare{as(as(0).primary(v)).Sign(claim(prepareClaim, n, v, batch)), request(batch)}
}

// certify signs as the given members, by rising ID.
func certify(c engine.Claim, signers ...engine.ID) bft.Certificate {
	cert := bft.Certificate{Claim: c}
	for _, id := range signers {
		cert.Signers.Add(id)
		cert.Signatures = append(cert.Signatures, as(id).Sign(c).Signature)
	}
	return cert
}

func prepared(n engine.Index, v view, batch string) bft.Certificate {
	return certify(claim(prepareClaim, n, v, batch), 0, 1, 3)
}

func stableAt(n engine.Index) bft.Certificate {
	return certify(claim(checkpointClaim, n, 0, "history"), 0, 1, 3)
}

func change(from engine.ID, v view, stable bft.Certificate, certs ...bft.Certificate) viewChange {
	e := &evidence{stable, certs}
	return viewChange{as(from).signReport(v, e.summary()), e}
}

// decide has the other voters order a request in view 0.
func decide(p *pbft, env engine.Env, n engine.Index, batch string) {
	p.Receive(env, 0, proposal(n, 0, batch))
	for _, id := range []engine.ID{0, 1, 3} {
		p.Receive(env, id, prepare{as(id).Sign(claim(prepareClaim, n, 0, batch))})
		p.Receive(env, id, commit{as(id).Sign(claim(commitClaim, n, 0, batch))})
	}
}
