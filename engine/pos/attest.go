package pos

import (
	"fmt"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/blocks"
	"github.com/synod/synod/internal/casper"
	"github.com/synod/synod/internal/wire"
)

const attestationKind = 1

// heardEpochs is how many of a validator's attestations a new one is held against.
const heardEpochs = 64

// An attestation is a signed vote. A block's extra bytes are some, end to end.
type attestation struct {
	casper.Vote
	signed bft.Vote
}

func (a attestation) Append(b []byte) []byte {
	return append(a.Vote.Append(wire.AppendInt(append(b, attestationKind), a.signed.Signer)), a.signed.Signature[:]...)
}

func (a attestation) String() string {
	return fmt.Sprintf("attestation by=n%d source=%d target=%d head=%d", a.signed.Signer+1, a.Source.Epoch, a.Target.Epoch, a.Head.Round)
}

func readAttestation(c *bft.Committee, r *wire.Reader) (a attestation) {
	if r.Byte() != attestationKind {
		r.Fail()
	}
	a.signed.Signer, a.Vote = c.ReadMember(r), casper.ReadVote(c, r)
	r.Fill(a.signed.Signature[:])
	a.signed.Claim = a.Claim()
	return a
}

func (a attestation) isSigned(c *bft.Committee) bool {
	return c.Keys.Verify(a.signed.Signer, a.signed.Claim, a.signed.Signature)
}

// attestationsIn reads those of a block: at most two epochs' worth.
func attestationsIn(c *bft.Committee, b *blocks.Block) (included []attestation, _ error) {
	r := wire.NewReader(b.Extra)
	for r.End() != nil && !r.Failed() && len(included) < 2*len(c.Weights) {
		included = append(included, readAttestation(c, r))
	}
	return included, r.End()
}

// hear takes an attestation, from a peer or a block, and accuses its signer of a double or a surround vote.
func (e *pos) hear(env engine.Env, a attestation) {
	id := a.signed.Signer
	heard := e.heard[id]
	for _, earlier := range heard {
		if !e.slashed.Has(id) && earlier.signed.Conflicts(a.signed.Claim) {
			e.slashed.Add(id)
			env.Accuse(earlier.signed.Against(a.signed))
		}
	}
	i := slices.IndexFunc(heard, func(other attestation) bool { return other.Target.Epoch >= a.Target.Epoch })
	if i < 0 {
		i = len(heard)
	} else if heard[i].Target.Epoch == a.Target.Epoch {
		return
	}
	if slot, _ := e.clock(env); a.Target.Epoch <= casper.EpochOf(slot)+1 {
		heard = slices.Insert(heard, i, a)
		e.heard[id] = slices.Delete(heard, 0, max(0, len(heard)-heardEpochs))
	}
}

// latest returns a validator's attestations of the highest targets, up to so many.
func (e *pos) latest(id engine.ID, n int) []attestation {
	return e.heard[id][max(0, len(e.heard[id])-n):]
}
