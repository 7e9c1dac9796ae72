package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

const (
	blockType = "SYNOD EVIDENCE"
	format    = uint64(1)

	// MaxFileBytes leaves each of the most members that there can be room for MaxDossierBytes.
	MaxFileBytes = 256 << 20
	// MaxDossierBytes is for one dossier's text. It holds some thousands of epochs.
	MaxDossierBytes = 4 << 20
)

// A Dossier is one member's proofs, with all that it takes to check them from the cluster file.
type Dossier struct {
	cluster [sha256.Size]byte
	// epochs leads from the founders to the latest epoch that a proof names.
	epochs []membership.Certificate
	Proofs []Proof
}

// NewDossier gathers proofs that hold in a chain.
func NewDossier(chain *membership.Chain, proofs []Proof) Dossier {
	latest := machine.Epoch(1)
	for _, p := range proofs {
		latest = max(latest, p.Epoch)
	}
	return Dossier{cluster: chain.Latest().Cluster, epochs: chain.Since(1)[:latest-1], Proofs: proofs}
}

// Text is the dossier as a file, or as one part of a file.
func (d Dossier) Text() []byte {
	b := append(wire.AppendUint(nil, format), d.cluster[:]...)
	b = wire.AppendCount(membership.AppendCertificates(b, d.epochs), len(d.Proofs))
	for _, p := range d.Proofs {
		b = p.Append(b)
	}
	return pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: b})
}

// Parse reads the dossiers in a file, whatever text stands around them. It checks no signature.
func Parse(text []byte) (dossiers []Dossier, _ error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	begin := []byte("-----BEGIN " + blockType + "-----")
	for i, part := range bytes.Split(text, begin)[1:] {
		// One block at a time, since the decoder passes over a damaged one in silence.
		d, err := parseBlock(pem.Decode(append(begin[:len(begin):len(begin)], part...)))
		if err != nil {
			return nil, fmt.Errorf("block %d %w", i+1, err)
		}
		dossiers = append(dossiers, d)
	}
	if dossiers == nil {
		return nil, fmt.Errorf("it has no line %s, so it is not evidence, or not in UTF-8", begin)
	}
	return dossiers, nil
}

var errDamaged = errors.New("is damaged or cut short; fetch the evidence again")

func parseBlock(block *pem.Block, _ []byte) (d Dossier, _ error) {
	if block == nil || block.Type != blockType {
		return d, errDamaged
	}
	r := wire.NewReader(block.Bytes)
	if v := r.Uint(); v > format {
		return d, errors.New("is in a later format; use a newer synod")
	} else if v != format {
		return d, errDamaged
	}
	r.Fill(d.cluster[:])
	d.epochs = membership.ReadCertificates(r)
	for range r.Count() {
		p := ReadProof(r)
		if p.Epoch == 0 {
			return Dossier{}, errDamaged
		}
		d.Proofs = append(d.Proofs, p)
	}
	if r.End() != nil || d.Proofs == nil {
		return Dossier{}, errDamaged
	}
	return d, nil
}

// A Finding is a proof that holds, and the member that it convicts.
type Finding struct {
	Proof
	Member membership.Member
}

// Verify checks every proof against the cluster's founders. It returns those
// that hold, and an error if any does not.
func (d Dossier) Verify(genesis *membership.Config) (findings []Finding, _ error) {
	if d.cluster != genesis.Cluster {
		return nil, errors.New("it is about another cluster than the cluster file describes")
	}
	keyring := membership.Ed25519(nil)
	chain, err := membership.NewChain(genesis).Extend(d.epochs, keyring)
	for _, p := range d.Proofs {
		if p.Holds(chain, keyring) {
			findings = append(findings, Finding{p, chain.Config(p.Epoch).Members[p.Signer]})
		} else if err == nil {
			err = errors.New("it accuses a member without two conflicting statements that bear its signature")
		}
	}
	return findings, err
}
