package bft

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A Vote is a claim that one member has signed.
type Vote struct {
	Signer engine.ID
	engine.Claim
	Signature engine.Signature

	// checked spares a tally the work that Sign or ReadVote has done.
	checked bool
}

// Sign makes this member's vote. The caller journals the claim before the vote
// leaves, and after a restart signs no other for that slot.
func (c *Committee) Sign(claim engine.Claim) Vote {
	return Vote{Signer: c.Self, Claim: claim, Signature: c.Keys.Sign(claim), checked: true}
}

// Against is the proof that two votes of one signer that conflict amount to.
func (v Vote) Against(other Vote) engine.Equivocation {
	e := engine.Equivocation{
		Signer: v.Signer, Slot: v.Slot,
		Digests:    [2]engine.Digest{v.Digest, other.Digest},
		Signatures: [2]engine.Signature{v.Signature, other.Signature},
	}
	if v.Kind == engine.Link {
		e.Second = other.Slot
	}
	return e
}

// Append appends the vote, without its kind.
func (v Vote) Append(b []byte) []byte {
	return append(appendClaim(wire.AppendInt(b, v.Signer), v.Claim), v.Signature[:]...)
}

// ReadVote reads a vote of the given kind, and checks its signature. The signer
// need not be the member that sent it.
func (c *Committee) ReadVote(r *wire.Reader, kind string) Vote {
	v := Vote{Signer: c.ReadMember(r), Claim: readClaim(r, kind), Signature: readSignature(r), checked: true}
	if !c.Keys.Verify(v.Signer, v.Claim, v.Signature) {
		r.Fail()
		return Vote{}
	}
	return v
}

// ReadMember reads the ID of a member, as [wire.AppendInt] wrote it.
func (c *Committee) ReadMember(r *wire.Reader) engine.ID {
	id := r.Int()
	if id < 0 || id >= int64(len(c.Weights)) {
		r.Fail()
		return 0
	}
	return engine.ID(id)
}

// MaxPosition is the highest index, height or round that is read. It is out of
// any cluster's reach, and leaves room to add without overflow.
const MaxPosition = 1 << 62

// ReadPosition reads an index, a height or a round.
func ReadPosition(r *wire.Reader) uint64 {
	n := r.Uint()
	if n > MaxPosition {
		r.Fail()
		return 0
	}
	return n
}

// ReadDigest reads the 32 bytes of a digest.
func ReadDigest(r *wire.Reader) (d engine.Digest) {
	r.Fill(d[:])
	return d
}

func readSignature(r *wire.Reader) (s engine.Signature) {
	r.Fill(s[:])
	return s
}

func appendClaim(b []byte, c engine.Claim) []byte {
	return append(wire.AppendUint(wire.AppendUint(b, c.Height), c.Round), c.Digest[:]...)
}

func readClaim(r *wire.Reader, kind string) engine.Claim {
	return engine.Claim{Slot: engine.Slot{Kind: kind, Height: ReadPosition(r), Round: ReadPosition(r)}, Digest: ReadDigest(r)}
}
