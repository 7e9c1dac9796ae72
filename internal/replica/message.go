package replica

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/checkpoint"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// Every message between replicas is
//
//	kind | epoch | sender's disk id | body
type kind byte

const (
	kindEngine kind = iota + 1
	kindHello
	kindSeek
	kindOffer
	kindFetch
	kindChunk
	kindProof
	kindClosing
	kindCertificates
)

func appendHeader(b []byte, k kind, e machine.Epoch, d diskID) []byte {
	return wire.AppendUint(wire.AppendUint(append(b, byte(k)), e), d)
}

func (r *Replica) send(k kind, m engine.Message, to ...*peer) {
	if len(to) > 0 && r.encode(k, m) {
		for _, p := range to {
			r.host.Send(p.id, r.scratch)
		}
	}
}

// encode puts a message in scratch, unless the member must be silent.
func (r *Replica) encode(k kind, m engine.Message) bool {
	if r.err != nil {
		return false
	}
	if r.hung() {
		r.note(branchSilent)
		return false
	}
	r.scratch = m.Append(appendHeader(r.scratch[:0], k, r.epoch.Epoch, r.admission.own))
	return true
}

// undecoded is a message that only another epoch's engine or keys can read.
type undecoded []byte

func (m undecoded) Append(b []byte) []byte { return append(b, m...) }
func (undecoded) String() string           { return "other-epoch" }

// A hello says how far its sender is, and lists the disk ids that it has on record.
type hello struct {
	asking   bool
	progress progress
	disks    disks
}

type progress struct {
	// running is the epoch whose engine the member runs, or zero.
	running machine.Epoch
	applied engine.Index
}

func (m hello) Append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendUint(wire.AppendBool(b, m.asking), m.progress.running), m.progress.applied)
	return m.disks.append(b)
}

func readHello(r *wire.Reader) hello {
	return hello{
		asking:   r.Bool(),
		progress: progress{running: machine.Epoch(r.Uint()), applied: engine.Index(r.Uint())},
		disks:    readDisks(r, min(r.Count(), engine.MaxMembers+1)),
	}
}

func (hello) String() string { return "hello" }

// A closingVote is its sender's signature on the end of the epoch.
type closingVote struct {
	digest    engine.Digest
	signature engine.Signature
}

func (m *closingVote) Append(b []byte) []byte {
	return append(append(b, m.digest[:]...), m.signature[:]...)
}
func (*closingVote) String() string { return "closing" }

func readClosingVote(r *wire.Reader) *closingVote {
	m := &closingVote{}
	r.Fill(m.digest[:])
	r.Fill(m.signature[:])
	return m
}

// certificates prove the ends of successive epochs.
type certificates []membership.Certificate

func (m certificates) Append(b []byte) []byte { return membership.AppendCertificates(b, m) }
func (m certificates) String() string         { return fmt.Sprintf("certificates count=%d", len(m)) }

// A seek asks for an offer.
type seek struct{}

func (seek) Append(b []byte) []byte { return b }
func (seek) String() string         { return "seek" }

// An offer attests its sender's latest checkpoints, oldest first.
type offer []checkpoint.Manifest

func (m offer) Append(b []byte) []byte {
	b = wire.AppendCount(b, len(m))
	for _, manifest := range m {
		b = manifest.Append(b)
	}
	return b
}

func readOffer(r *wire.Reader) (m offer) {
	n := r.Count()
	if n > keptCheckpoints {
		r.Fail()
		return nil
	}
	for range n {
		m = append(m, checkpoint.ReadManifest(r))
	}
	return m
}

func (m offer) String() string {
	if len(m) == 0 {
		return "offer none"
	}
	return fmt.Sprintf("offer checkpoint=%d", m[len(m)-1].Index)
}

// A fetch asks for one chunk of a checkpoint.
type fetch struct {
	index  engine.Index
	number uint64
}

func (m fetch) Append(b []byte) []byte { return wire.AppendUint(wire.AppendUint(b, m.index), m.number) }
func (m fetch) String() string         { return fmt.Sprintf("fetch checkpoint=%d chunk=%d", m.index, m.number) }

func readFetch(r *wire.Reader) fetch { return fetch{index: engine.Index(r.Uint()), number: r.Uint()} }

// A chunk answers a fetch. It has no data if its sender cannot supply any.
type chunk struct {
	fetch
	data []byte
	// hash is computed on receipt, outside the replica's steps.
	hash checkpoint.Hash
}

func (m chunk) Append(b []byte) []byte { return append(m.fetch.Append(b), m.data...) }
func (m chunk) String() string         { return fmt.Sprintf("chunk checkpoint=%d chunk=%d", m.index, m.number) }
