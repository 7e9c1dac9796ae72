// Package evidence is proof that a member has lied: the form in which members
// store it and pass it on, and the file in which it leaves the cluster.
//
// A file is one or more PEM blocks of type "SYNOD EVIDENCE", each a [Dossier].
// Integers are those of package wire.
//
//	dossier  format | the cluster's digest | certificates of epochs | count | proofs
//	proof    epoch | liar | its place in that epoch | kind | height | round | (digest | signature) twice |
//	         the second height and round, if the kind is "link"
package evidence

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

const maxKindBytes = 32

// A Proof is an equivocation, and where it took place.
type Proof struct {
	Epoch machine.Epoch
	Liar  machine.MemberID
	engine.Equivocation
}

// Holds reports whether the liar signed both statements, in an epoch of the chain.
func (p Proof) Holds(chain *membership.Chain, keyring membership.Keyring) bool {
	c := chain.Config(p.Epoch)
	return c != nil && c.Byzantine && c.Find(p.Liar) == p.Signer && p.Proven(keyring(c))
}

// Append appends the proof.
func (p Proof) Append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendUint(b, p.Epoch), p.Liar)
	b = wire.AppendBytes(wire.AppendInt(b, p.Signer), p.Kind)
	b = wire.AppendUint(wire.AppendUint(b, p.Height), p.Round)
	for i := range p.Digests {
		b = append(append(b, p.Digests[i][:]...), p.Signatures[i][:]...)
	}
	if p.Kind == engine.Link {
		b = wire.AppendUint(wire.AppendUint(b, p.Second.Height), p.Second.Round)
	}
	return b
}

// ReadProof undoes Append. It checks no signature.
func ReadProof(r *wire.Reader) Proof {
	p := Proof{Epoch: machine.Epoch(r.Uint()), Liar: machine.MemberID(r.Uint())}
	p.Signer, p.Slot = engine.ID(r.Int()), engine.Slot{Kind: string(r.Bytes()), Height: r.Uint(), Round: r.Uint()}
	for i := range p.Digests {
		r.Fill(p.Digests[i][:])
		r.Fill(p.Signatures[i][:])
	}
	if p.Kind == engine.Link {
		p.Second = engine.Slot{Kind: p.Kind, Height: r.Uint(), Round: r.Uint()}
	}
	if len(p.Kind) > maxKindBytes || p.Signer < 0 || p.Signer >= engine.MaxMembers {
		r.Fail()
	}
	return p
}

func (p Proof) String() string { return fmt.Sprintf("proof liar=%d kind=%s", p.Signer, p.Kind) }
