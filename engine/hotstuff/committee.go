package hotstuff

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/quorum"
)

// A committee says who leads, and which certificates hold. The decoder shares it.
type committee struct{ *bft.Committee }

func newCommittee(cfg engine.Config) committee {
	cfg.Keys = &rememberingKeys{Keys: cfg.Keys, self: cfg.Self, good: make([][turnRounds]signed, len(cfg.Weights))}
	return committee{bft.NewCommittee(cfg)}
}

// leader depends on the round alone, so members never disagree about it.
func (c committee) leader(r round) engine.ID { return c.Voters[(r.turn()-1)%uint64(len(c.Voters))] }

func (c committee) holds(w warrant) bool {
	return w.safe() && (w.qc.round == 0 || c.Verify(w.qc.votes)) && (w.tc.round == 0 || c.timedOut(w.tc))
}

func (c committee) timedOut(tc timeoutCert) bool {
	var signers quorum.Set
	for _, t := range tc.timeouts {
		if !c.Keys.Verify(t.Signer, t.Claim, t.Signature) {
			return false
		}
		signers.Add(t.Signer)
	}
	return c.IsQuorum(signers)
}
