package bft

import "github.com/synod/synod/engine"

const (
	branchRelay      engine.Branch = "bft/batch-relayed"
	branchFetched    engine.Branch = "bft/decisions-fetched"
	branchFetchRetry engine.Branch = "bft/fetch-unanswered"
	branchCatchUp    engine.Branch = "bft/history-forgotten"
)

// LateShare is the one branch that a pool notes if it is never woken.
const LateShare engine.Branch = "bft/batch-already-committed"

// Branches lists all that a pool and an archive may note. An engine adds them to its own.
func Branches() []engine.Branch {
	return []engine.Branch{branchRelay, LateShare, branchFetched, branchFetchRetry, branchCatchUp}
}
