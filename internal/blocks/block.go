package blocks

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/wire"
)

// A Round is a block's level: its round, height or slot. Blocks begin at round 1.
type Round uint64

// A Ref names a block.
type Ref struct {
	Round  Round
	Author engine.ID
	Digest engine.Digest
}

// Compare orders blocks by round, then author, then digest.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Round, other.Round), cmp.Compare(r.Author, other.Author), bytes.Compare(r.Digest[:], other.Digest[:]))
}

// Append appends the ref.
func (r Ref) Append(b []byte) []byte {
	return append(wire.AppendInt(wire.AppendUint(b, r.Round), r.Author), r.Digest[:]...)
}

// ReadRef reads a ref.
func ReadRef(c *bft.Committee, r *wire.Reader) Ref {
	return Ref{ReadRound(r), c.ReadMember(r), bft.ReadDigest(r)}
}

// ReadRound reads a round.
func ReadRound(r *wire.Reader) Round { return Round(bft.ReadPosition(r)) }

func (r Ref) String() string { return fmt.Sprintf("round=%d author=n%d", r.Round, r.Author+1) }

// A Head is a block without its batches.
type Head struct {
	Ref
	// Links go to earlier rounds, and to at most one block of each author, by rising ID.
	Links []Ref
	// Extra is whatever else the engine has a block say.
	Extra []byte
}

// maxExtraBytes is the limit of [Head.Extra], and of [Block.Seal].
const maxExtraBytes = 64 << 10

// Link returns the link to a block of this round and author, if there is one.
func (h *Head) Link(round Round, author engine.ID) (Ref, bool) {
	for i := range h.Links {
		if l := &h.Links[i]; l.Author == author {
			return *l, l.Round == round
		}
	}
	return Ref{}, false
}

// LinksTo reports whether there is a link to this very block.
func (h *Head) LinksTo(to Ref) bool {
	link, _ := h.Link(to.Round, to.Author)
	return link == to
}

// Append appends the head. Its digest is left out, since a reader works that out.
func (h *Head) Append(b []byte) []byte {
	return wire.AppendBytes(appendRefs(wire.AppendInt(wire.AppendUint(b, h.Round), h.Author), h.Links), h.Extra)
}

// Preimage is what is hashed for the digest of a block with this head. Extra is just before the payload's digest.
func (h *Head) Preimage(payload engine.Digest) []byte {
	return append(h.Append(make([]byte, 0, 64+40*len(h.Links)+len(h.Extra))), payload[:]...)
}

// Cover sets the digest.
func (h *Head) Cover(payload engine.Digest) { h.Digest = sha256.Sum256(h.Preimage(payload)) }

// ReadHead reads a head, which has yet to be covered.
func ReadHead(c *bft.Committee, r *wire.Reader) Head {
	h := Head{Ref: Ref{Round: ReadRound(r), Author: c.ReadMember(r)}, Links: readRefs(c, r), Extra: r.Bytes()}
	for i, l := range h.Links {
		if l.Round == 0 || l.Round >= h.Round || i > 0 && l.Author <= h.Links[i-1].Author {
			r.Fail()
		}
	}
	if h.Round == 0 || len(h.Extra) > maxExtraBytes {
		r.Fail()
	}
	return h
}

func appendRefs(b []byte, refs []Ref) []byte {
	b = wire.AppendCount(b, len(refs))
	for _, ref := range refs {
		b = ref.Append(b)
	}
	return b
}

func readRefs(c *bft.Committee, r *wire.Reader) []Ref {
	n := r.CountOf(len(engine.Digest{}))
	refs := make([]Ref, n)
	for i := range refs {
		refs[i] = ReadRef(c, r)
	}
	return refs
}

// A Block is never changed once it is sealed.
type Block struct {
	Head
	Payload bft.Payload
	// Seal is the signature or the certificate, in the engine's own form. The digest does not cover it.
	Seal []byte
}

// New makes a block that has no seal yet.
func New(round Round, author engine.ID, links []Ref, extra []byte, payload bft.Payload) *Block {
	b := &Block{Head: Head{Ref: Ref{Round: round, Author: author}, Links: links, Extra: extra}, Payload: payload}
	b.Cover(payload.Digest())
	return b
}

// Sealed returns a copy of b with a seal.
func (b *Block) Sealed(seal []byte) *Block { return &Block{b.Head, b.Payload, seal} }

// AppendBody appends the block without its seal.
func (b *Block) AppendBody(to []byte) []byte { return b.Payload.Append(b.Head.Append(to)) }

// ReadBody reads a block without its seal.
func ReadBody(c *bft.Committee, r *wire.Reader) *Block {
	b := &Block{Head: ReadHead(c, r), Payload: bft.ReadPayload(r)}
	b.Cover(b.Payload.Digest())
	return b
}

// Append makes a block the [engine.Message] that pushes it to a peer.
func (b *Block) Append(to []byte) []byte {
	return wire.AppendBytes(b.AppendBody(append(to, blockKind)), b.Seal)
}

func readBlock(c *bft.Committee, r *wire.Reader) *Block {
	b := ReadBody(c, r)
	if b.Seal = r.Bytes(); len(b.Seal) > maxExtraBytes {
		r.Fail()
	}
	return b
}

func (b *Block) String() string { return fmt.Sprintf("block %v %v", b.Ref, b.Payload) }

// size is about the length of the block when it is stored or sent.
func (b *Block) size() int {
	return 16 + 40*len(b.Links) + len(b.Extra) + 4*b.Payload.Len() + b.Payload.Bytes() + len(b.Seal)
}
