package narwhal

import (
	"crypto/sha256"
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/blocks"
	"github.com/synod/synod/internal/dag"
	"github.com/synod/synod/internal/wire"
)

const (
	batchKind byte = 1 + iota
	headerKind
	voteKind
	certificateKind
	wantKind
	bodyKind
)

const voteClaim = "vote"

// claimFor is what a vote signs. Its slot is the block's author and round.
func claimFor(ref blocks.Ref) engine.Claim {
	return engine.Claim{Slot: engine.Slot{Kind: voteClaim, Height: uint64(ref.Author), Round: uint64(ref.Round)}, Digest: ref.Digest}
}

func refOf(c engine.Claim) blocks.Ref {
	return blocks.Ref{Round: blocks.Round(c.Round), Author: engine.ID(c.Height), Digest: c.Digest}
}

// certificateOf reads a seal that has been checked.
func certificateOf(seal []byte) bft.Certificate {
	return bft.ReadTrustedCertificate(wire.NewReader(seal), voteClaim)
}

type batch struct{ bft.Payload }

func (m batch) Append(b []byte) []byte { return m.Payload.Append(append(b, batchKind)) }
func (m batch) String() string         { return "batch " + m.Payload.String() }

// A header is a block with the hashes of its batches in their place.
type header struct {
	blocks.Head
	hashes []byte
	signed bft.Vote
}

func (m *header) Append(b []byte) []byte {
	return append(wire.AppendBytes(m.Head.Append(append(b, headerKind)), m.hashes), m.signed.Signature[:]...)
}

func (m *header) String() string {
	return fmt.Sprintf("header %v batches=%d", m.Ref, len(m.hashes)/sha256.Size)
}

type vote struct{ bft.Vote }

func (m vote) Append(b []byte) []byte { return m.Vote.Append(append(b, voteKind)) }
func (m vote) String() string         { return fmt.Sprint("vote ", refOf(m.Claim)) }

type certificate struct {
	ref  blocks.Ref
	seal []byte
}

func (m *certificate) Append(b []byte) []byte { return append(append(b, certificateKind), m.seal...) }
func (m *certificate) String() string         { return fmt.Sprint("certificate ", m.ref) }

// A want asks for a body.
type want struct{ blocks.Ref }

func (m want) Append(b []byte) []byte { return m.Ref.Append(append(b, wantKind)) }
func (m want) String() string         { return fmt.Sprint("want ", m.Ref) }

// A body is a block with its batches. It is believed for its digest.
type body struct{ *blocks.Block }

func (m body) Append(b []byte) []byte { return m.AppendBody(append(b, bodyKind)) }
func (m body) String() string         { return fmt.Sprintf("body %v %v", m.Ref, m.Payload) }

// Decoder parses messages, and checks their signatures.
func Decoder(c *bft.Committee) engine.Decoder {
	valid := func(b *blocks.Block) bool {
		r := wire.NewReader(b.Seal)
		return c.ReadCertificate(r, voteClaim).Claim == claimFor(b.Ref) && r.End() == nil && dag.IsWellLinked(c, &b.Head)
	}
	return func(from engine.ID, b []byte) (engine.Message, error) {
		if bft.Owns(b) {
			return dag.Decode(c, b, valid)
		}
		r := wire.NewReader(b)
		var m engine.Message
		switch r.Byte() {
		case batchKind:
			m = batch{dag.ReadBatch(r)}
		case headerKind:
			m = readHeader(c, r, from)
		case voteKind:
			m = vote{c.ReadVote(r, voteClaim)}
		case certificateKind:
			cert := c.ReadCertificate(r, voteClaim)
			if m = (&certificate{refOf(cert.Claim), b[1:]}); cert.Height >= uint64(len(c.Weights)) {
				r.Fail()
			}
		case wantKind:
			m = want{blocks.ReadRef(c, r)}
		case bodyKind:
			m = body{blocks.ReadBody(c, r)}
		default:
			r.Fail()
		}
		if err := r.End(); err != nil {
			return nil, err
		}
		return m, nil
	}
}

func readHeader(c *bft.Committee, r *wire.Reader, from engine.ID) *header {
	h := &header{Head: blocks.ReadHead(c, r), hashes: r.Bytes()}
	h.Cover(sha256.Sum256(h.hashes))
	h.signed = bft.Vote{Signer: h.Author, Claim: claimFor(h.Ref)}
	r.Fill(h.signed.Signature[:])
	if len(h.hashes)%sha256.Size != 0 || len(h.hashes) > bft.MaxBatches*sha256.Size || h.Author != from ||
		!dag.IsWellLinked(c, &h.Head) || !c.Keys.Verify(h.Author, h.signed.Claim, h.signed.Signature) {
		r.Fail()
	}
	return h
}
