package kv

import (
	"crypto/ed25519"
	"crypto/sha256"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/signing"
	"github.com/synod/synod/internal/wire"
)

// kindBatch holds other commands, and so stands apart from their kinds.
const kindBatch kind = 0x80

// The limits on a session's batches.
const (
	MaxBatchCalls = 1024
	MaxBatchBytes = 4 << 20
	// SessionWindow is how far a batch's number may be past the session's first unsettled one.
	SessionWindow = 16
)

// ErrUnsigned answers a command that did not come through a gateway, where it must.
var ErrUnsigned = status.Error(codes.PermissionDenied,
	"synod: this cluster accepts only writes that one of its gateways has signed; send them through synod gateway --key FILE")

// A PublicKey is one of Ed25519's.
type PublicKey [ed25519.PublicKeySize]byte

// A Caller is one run of a client.
type Caller struct {
	// Signer is the key that all its batches are signed with, or zero if none is.
	Signer PublicKey
	Nonce  [16]byte
}

// AppendCaller encodes a Caller.
func AppendCaller(b []byte, c Caller) []byte { return append(append(b, c.Signer[:]...), c.Nonce[:]...) }

// ReadCaller decodes a Caller.
func ReadCaller(r *wire.Reader) (c Caller) {
	r.Fill(c.Signer[:])
	r.Fill(c.Nonce[:])
	return c
}

// A Batch is calls that were waiting at the same time. It is carried out at most
// once, however often and by whomever it is proposed.
type Batch struct {
	// Caller and Era name a session.
	Caller Caller
	Era    Era
	// Number counts the session's batches. Number 0 opens it, and holds no calls.
	Number uint64
	// Settled says that the caller has the answers to all batches below it.
	Settled uint64
	// Writes are commands, and Questions are reads of the state that those leave.
	Writes, Questions [][]byte
}

// Command encodes the batch. It calls sign if the caller has a signer.
func (b *Batch) Command(cluster uint64, sign func(engine.Digest) engine.Signature) []byte {
	lists, size := [...][][]byte{b.Writes, b.Questions}, 160
	for _, list := range lists {
		for _, call := range list {
			size += 4 + len(call)
		}
	}
	c := AppendCaller(newCommand(kindBatch, "", size), b.Caller)
	c = wire.AppendUint(wire.AppendUint(wire.AppendUint(c, b.Era), b.Number), b.Settled)
	c = wire.AppendList(wire.AppendList(c, b.Writes), b.Questions)
	if b.Caller.Signer == (PublicKey{}) {
		return c
	}
	signature := sign(batchDigest(cluster, c))
	return append(c, signature[:]...)
}

func batchDigest(cluster uint64, unsigned []byte) engine.Digest {
	h := sha256.New()
	h.Write(wire.AppendUint([]byte("SYNODBAT"), cluster))
	h.Write(unsigned)
	return engine.Digest(h.Sum(nil))
}

// IsBatch reports whether a command is of the kind that [Batch.Command] makes.
func IsBatch(command []byte) bool { return len(command) > 0 && kind(command[0]) == kindBatch }

// Admission says whose commands a store accepts. It decides results, so it must
// be the same on all members.
type Admission struct {
	// Cluster is the ID that signatures cover.
	Cluster uint64
	// Gateways, unless it is empty, lists the only keys under which clients may write.
	Gateways []PublicKey
	// Verify stands in for Ed25519, if it is set.
	Verify func(PublicKey, engine.Digest, engine.Signature) bool
}

// SetAdmission must be called before the store is first used, if at all.
func (s *Store) SetAdmission(a Admission) { s.admission = a }

// ReadBatch returns the batch in a command, unless it is malformed or forged.
func (a *Admission) ReadBatch(command []byte) (b Batch, valid bool) {
	r := wire.NewReader(command)
	if len(command) > MaxBatchBytes || kind(r.Byte()) != kindBatch || r.Bytes() != nil {
		return b, false
	}
	b = Batch{Caller: ReadCaller(r), Era: Era(r.Uint()), Number: r.Uint(), Settled: r.Uint()}
	b.Writes = r.List(MaxBatchCalls)
	b.Questions = r.List(MaxBatchCalls - len(b.Writes))
	signed := b.Caller.Signer != PublicKey{}
	var signature engine.Signature
	if signed {
		r.Fill(signature[:])
	}
	if r.End() != nil || b.Settled > b.Number || b.Number-b.Settled >= SessionWindow || b.Number == 0 && len(b.Writes)+len(b.Questions) > 0 {
		return b, false
	}
	if !signed {
		return b, true
	}
	digest := batchDigest(a.Cluster, command[:len(command)-len(signature)])
	if a.Verify != nil {
		return b, a.Verify(b.Caller.Signer, digest, signature)
	}
	return b, signing.Verify(b.Caller.Signer, digest[:], signature)
}

func (a *Admission) admits(c Caller) bool {
	return len(a.Gateways) == 0 || slices.Contains(a.Gateways, c.Signer)
}

// sourceOfBatch takes the credentials that the proposer attached. No signature
// covers those, so they count for nothing where gateways must sign.
func (a *Admission) sourceOfBatch(attached Credentials) source {
	if len(a.Gateways) > 0 {
		return source{vouches: true}
	}
	return source{credentials: attached}
}

// admitsBare reports whether a command may stand outside a batch.
func (a *Admission) admitsBare(k kind) bool { return len(a.Gateways) == 0 || k.ofMembers() }

// ofMembers reports whether a command speaks for the member that proposed it.
// No batch may hold one, or its caller would speak in that member's name.
func (k kind) ofMembers() bool {
	return k == kindVote || k == kindTally || k == kindRenewTokens || k == kindQuota
}
