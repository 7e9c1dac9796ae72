package hotstuff

import (
	"sync"

	"github.com/synod/synod/engine"
)

// rememberingKeys know each member's last few good signatures. Checking them is
// most of what a round costs, and most are seen twice: alone, and then in a
// certificate. The answers are those of the keys within, so a decoder stays pure.
type rememberingKeys struct {
	engine.Keys
	self engine.ID

	mu   sync.Mutex
	good [][turnRounds]signed // by signer, then by round
}

type signed struct {
	claim     engine.Claim
	signature engine.Signature
}

func (k *rememberingKeys) Sign(c engine.Claim) engine.Signature {
	s := k.Keys.Sign(c)
	k.remember(k.self, signed{c, s})
	return s
}

func (k *rememberingKeys) Verify(signer engine.ID, c engine.Claim, s engine.Signature) bool {
	if signer < 0 || int(signer) >= len(k.good) {
		return false
	}
	if k.knows(signer, signed{c, s}) {
		return true
	}
	if !k.Keys.Verify(signer, c, s) {
		return false
	}
	k.remember(signer, signed{c, s})
	return true
}

// knows never matches an empty place, since every claim here has a kind.
func (k *rememberingKeys) knows(signer engine.ID, s signed) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.good[signer][s.claim.Round%turnRounds] == s
}

func (k *rememberingKeys) remember(signer engine.ID, s signed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.good[signer][s.claim.Round%turnRounds] = s
}
