package membership

import (
	"crypto/sha256"
	"errors"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A Closing says how an epoch ended.
type Closing struct {
	Next *Config
	// Index is that of the epoch's last commit. Each signer holds a durable checkpoint of it.
	Index engine.Index
	// Checkpoint is the digest of that checkpoint's manifest. It is zero between
	// two crash engines, whose members believe each other.
	Checkpoint engine.Digest
}

func (c Closing) append(b []byte) []byte {
	return append(wire.AppendUint(c.Next.Append(b), c.Index), c.Checkpoint[:]...)
}

// Claim is what the members of the ending epoch sign.
func (c Closing) Claim() engine.Claim { return ClosingClaim(sha256.Sum256(c.append(nil))) }

// ClosingClaim is the claim of the Closing that has this digest.
func ClosingClaim(d engine.Digest) engine.Claim {
	return engine.Claim{Slot: engine.Slot{Kind: "closing"}, Digest: d}
}

// A Certificate proves a Closing to whoever knows the epoch that it ends.
type Certificate struct {
	Closing
	// Votes is in rising order of signer.
	Votes []Vote
}

// A Vote is one member's signature on a Closing.
type Vote struct {
	Signer    engine.ID
	Signature engine.Signature
}

// errUnproven reports a certificate that no quorum has signed.
var errUnproven = errors.New("a change of membership lacks the signatures of a quorum")

func (c Certificate) verify(ending *Config, keys engine.Keys) error {
	if c.Next.Cluster != ending.Cluster || c.Next.Epoch != ending.Epoch+1 {
		return errUnproven
	}
	claim, last, weight := c.Claim(), engine.Nobody, engine.Weight(0)
	for _, v := range c.Votes {
		if v.Signer <= last || int(v.Signer) >= len(ending.Members) || !keys.Verify(v.Signer, claim, v.Signature) {
			return errUnproven
		}
		last, weight = v.Signer, weight+ending.Members[v.Signer].Weight
	}
	if weight < ending.Quorum() {
		return errUnproven
	}
	return nil
}

// AppendCertificates appends the encoding of a list of certificates to b.
func AppendCertificates(b []byte, certificates []Certificate) []byte {
	b = wire.AppendCount(b, len(certificates))
	for _, c := range certificates {
		b = wire.AppendCount(c.append(b), len(c.Votes))
		for _, v := range c.Votes {
			b = append(wire.AppendInt(b, v.Signer), v.Signature[:]...)
		}
	}
	return b
}

// ReadCertificates undoes AppendCertificates. It checks no signature.
func ReadCertificates(r *wire.Reader) (certificates []Certificate) {
	for n := r.Count(); n > 0; n-- {
		c := Certificate{Closing: Closing{Next: ReadConfig(r), Index: engine.Index(r.Uint())}}
		if r.Fill(c.Checkpoint[:]); r.Failed() {
			return nil
		}
		votes := r.Count()
		if votes > engine.MaxMembers {
			r.Fail()
			return nil
		}
		for range votes {
			v := Vote{Signer: engine.ID(r.Int())}
			r.Fill(v.Signature[:])
			c.Votes = append(c.Votes, v)
		}
		certificates = append(certificates, c)
	}
	return certificates
}
