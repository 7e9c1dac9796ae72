package replica

import "github.com/synod/synod/engine"

const (
	branchRefused      engine.Branch = "replica/batch-refused"
	branchResubmit     engine.Branch = "replica/resubmit"
	branchDuplicate    engine.Branch = "replica/duplicate-batch"
	branchResultLost   engine.Branch = "replica/result-lost"
	branchBarrierRetry engine.Branch = "replica/barrier-retry"
	branchLoad         engine.Branch = "replica/load"
	branchSilent       engine.Branch = "replica/silent"
	branchCheckpoint   engine.Branch = "replica/checkpoint"
	branchResume       engine.Branch = "replica/resume-from-checkpoint"
	branchInstall      engine.Branch = "replica/install"
	branchFetchRetry   engine.Branch = "replica/fetch-retry"
	branchAbandon      engine.Branch = "replica/download-abandoned"
	branchHearsay      engine.Branch = "replica/disk-id-by-hearsay"
	branchEpoch        engine.Branch = "replica/new-epoch"
	branchOldEpoch     engine.Branch = "replica/old-epoch-told"
	branchVoid         engine.Branch = "replica/void-commit"
	branchEarly        engine.Branch = "replica/early-message"
	branchDiverged     engine.Branch = "replica/diverged"
)

// Branches lists all that a replica itself may note.
func Branches() []engine.Branch {
	return []engine.Branch{
		branchRefused, branchResubmit, branchDuplicate, branchResultLost, branchBarrierRetry, branchLoad, branchSilent,
		branchCheckpoint, branchResume, branchInstall, branchFetchRetry, branchAbandon, branchHearsay,
		branchEpoch, branchOldEpoch, branchVoid, branchEarly, branchDiverged,
	}
}
