package pbft

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/wire"
)

// checkpoints moves the water marks.
type checkpoints struct {
	history history
	// stable proves the latest stable checkpoint. At 0 it is empty.
	stable  bft.Certificate
	tallies []checkpointTally
}

type checkpointTally struct {
	n engine.Index
	*bft.Tally
}

// low is the low water mark.
func (c *checkpoints) low() engine.Index { return engine.Index(c.stable.Height) }

// A history is the hash chain of the requests executed, and stands for the
// paper's digest of the state. It is also the resume point.
type history struct {
	head engine.Digest
	// checkpoint is the head as of the last multiple of period. A member that
	// has jumped past that number may still be needed to make it stable.
	checkpoint engine.Digest
}

func (h *history) extend(n engine.Index, request engine.Digest) {
	h.head = sha256.Sum256(slices.Concat(h.head[:], request[:]))
	if n%period == 0 {
		h.checkpoint = h.head
	}
}

func (h *history) resume() []byte { return slices.Concat(h.head[:], h.checkpoint[:]) }

func historyAt(c engine.Checkpoint) (history, error) {
	if c.Index == 0 {
		return history{}, nil
	}
	r := wire.NewReader(c.Resume)
	h := history{head: bft.ReadDigest(r), checkpoint: bft.ReadDigest(r)}
	if err := r.End(); err != nil {
		return history{}, fmt.Errorf("the checkpoint was not made by this engine: %w", err)
	}
	return h, nil
}

// lastCheckpoint is the latest that this member has executed up to.
func (p *pbft) lastCheckpoint() engine.Index { return p.last() - p.last()%period }

func (p *pbft) ownCheckpoint() engine.Claim {
	return engine.Claim{Slot: at(checkpointClaim, p.lastCheckpoint(), 0), Digest: p.history.checkpoint}
}

func (p *pbft) announceCheckpoint(env engine.Env) {
	p.compareCheckpoints(env)
	p.sendCheckpoint(env, p.Everyone...)
}

// sendCheckpoint votes for this member's last checkpoint, unless it is stable already.
func (p *pbft) sendCheckpoint(env engine.Env, to ...engine.ID) {
	if p.IsVoter(p.Self) && p.lastCheckpoint() > p.low() {
		env.Send(checkpoint{p.Sign(p.ownCheckpoint())}, to...)
	}
}

// awaitsCheckpoint bounds the checkpoints whose votes are counted. A member
// that is further from its peers than this is sent their certificate.
func (p *pbft) awaitsCheckpoint(n engine.Index) bool {
	return n > p.low() && n+window > p.last() && n <= p.last()+window
}

func (p *pbft) onCheckpoint(env engine.Env, m checkpoint) {
	n := engine.Index(m.Height)
	p.archive.Saw(env, m.Signer, n)
	if !p.awaitsCheckpoint(n) {
		return
	}
	i := slices.IndexFunc(p.tallies, func(t checkpointTally) bool { return t.n == n })
	if i < 0 {
		i, p.tallies = len(p.tallies), append(p.tallies, checkpointTally{n, p.NewTally(m.Slot)})
	}
	p.tallies[i].Add(env, m.Vote)
	if proof, ok := p.tallies[i].Certificate(); ok {
		p.stabilize(env, proof)
	}
}

// stabilize moves the window up to a stable checkpoint, even one that this member has yet to reach.
func (p *pbft) stabilize(env engine.Env, proof bft.Certificate) {
	if proof.Height <= p.stable.Height {
		return
	}
	env.Note(branchStable)
	p.stable, p.moved = proof, true
	p.saveStable(env)
	p.compareCheckpoints(env)
	for _, s := range p.log {
		p.vote(env, s)
	}
}

func (p *pbft) compareCheckpoints(env engine.Env) {
	if p.low() == p.lastCheckpoint() && p.stable.Digest != p.history.checkpoint {
		env.Halt(fmt.Errorf("pbft: a quorum has signed another history up to %d than this member committed, so a third of the weight or more has lied", p.low()))
	}
}
