package hotstuff

import (
	"encoding/binary"
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/wire"
)

// The kinds of signed statement. Their slots have a round and no height, so two
// votes in one round prove a lie whatever blocks they are for.
const (
	voteKind    = "vote"
	timeoutKind = "timeout"
)

func slot(kind string, r round) engine.Slot { return engine.Slot{Kind: kind, Round: uint64(r)} }

func voteClaim(b ref) engine.Claim {
	return engine.Claim{Slot: slot(voteKind, b.round), Digest: b.digest}
}

// timeoutClaim says "I vote no more up to round r, and my highest QC is of round high".
func timeoutClaim(r, high round) engine.Claim {
	c := engine.Claim{Slot: slot(timeoutKind, r)}
	binary.BigEndian.PutUint64(c.Digest[:], uint64(high))
	return c
}

// reportedBy returns the round of the highest QC that a timeout's signer had.
func reportedBy(timeout bft.Vote) round { return round(binary.BigEndian.Uint64(timeout.Digest[:])) }

// A quorumCert, or QC, is a quorum's votes for one block. It has the block's
// header, so it shows by itself what it commits. The zero value is for genesis.
type quorumCert struct {
	ref
	header header
	votes  bft.Certificate
}

// A timeoutCert, or TC, is a quorum's timeouts for the last round of a turn.
// The zero value stands for none.
type timeoutCert struct {
	round round
	// timeouts are in the order of their signers' IDs.
	timeouts []bft.Vote
}

// highest is the round of the highest QC that any of its signers had.
func (tc timeoutCert) highest() (high round) {
	for _, t := range tc.timeouts {
		high = max(high, reportedBy(t))
	}
	return high
}

// A warrant admits its holder to a round. It is a QC for the round before, or
// else a TC for that round, and a QC to build on.
type warrant struct {
	qc quorumCert
	tc timeoutCert
}

func (w warrant) round() round { return max(w.qc.round, w.tc.round) + 1 }

// with returns a warrant that has the higher QC and the later round of the two.
func (w warrant) with(other warrant) warrant {
	if other.qc.round > w.qc.round {
		w.qc = other.qc
	}
	if other.tc.round > w.tc.round {
		w.tc = other.tc
	}
	if w.tc.round <= w.qc.round {
		w.tc = timeoutCert{}
	}
	return w
}

func (w warrant) String() string {
	if w.tc.round == 0 {
		return fmt.Sprintf("qc=%d", w.qc.round)
	}
	return fmt.Sprintf("qc=%d tc=%d", w.qc.round, w.tc.round)
}

func (w warrant) append(b []byte) []byte { return w.tc.append(w.qc.append(b)) }

// readWarrant, like the readers below, checks form and leaves signatures to [committee].
func readWarrant(r *wire.Reader) warrant {
	w := warrant{readQuorumCert(r), readTimeoutCert(r)}
	if w.tc.round != 0 && w.tc.round <= w.qc.round {
		r.Fail()
	}
	return w
}

func (qc quorumCert) append(b []byte) []byte {
	if b = wire.AppendBool(b, qc.round != 0); qc.round == 0 {
		return b
	}
	return qc.votes.Append(qc.header.append(b))
}

func readQuorumCert(r *wire.Reader) quorumCert {
	if !r.Bool() {
		return quorumCert{}
	}
	h := readHeader(r)
	qc := quorumCert{h.ref(), h, bft.ReadTrustedCertificate(r, voteKind)}
	if qc.round <= h.parent.round || qc.votes.Claim != voteClaim(qc.ref) {
		r.Fail()
	}
	return qc
}

func (tc timeoutCert) append(b []byte) []byte {
	if b = wire.AppendUint(b, tc.round); tc.round == 0 {
		return b
	}
	b = wire.AppendCount(b, len(tc.timeouts))
	for _, t := range tc.timeouts {
		b = append(wire.AppendUint(append(b, byte(t.Signer)), reportedBy(t)), t.Signature[:]...)
	}
	return b
}

func readTimeoutCert(r *wire.Reader) timeoutCert {
	tc := timeoutCert{round: readRound(r)}
	if tc.round == 0 {
		return tc
	}
	last := engine.Nobody
	for range r.Count() {
		t := bft.Vote{Signer: engine.ID(r.Byte()), Claim: timeoutClaim(tc.round, readRound(r))}
		r.Fill(t.Signature[:])
		if t.Signer <= last || t.Signer >= engine.MaxMembers {
			r.Fail()
			break
		}
		tc.timeouts, last = append(tc.timeouts, t), t.Signer
	}
	return tc
}
