package replica

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/checkpoint"
	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/machine"
)

// Config is what a replica is made of.
type Config struct {
	// Chain must reach an epoch that has Self as a member. One in Dir takes its place.
	Chain *membership.Chain
	Self  machine.MemberID
	// Protocols must include the engine of every epoch that the member lives to see.
	Protocols membership.Protocols
	Machine   machine.StateMachine
	Dir       disk.Dir
	Keys      membership.Keyring
	// Rand must differ from one start to the next, since it draws the disk's id.
	Rand   *rand.Rand
	Tuning Tuning
	Logger *slog.Logger
	// Observer may be nil.
	Observer Observer
}

// Tuning holds the sizes and delays. The simulator shrinks them, so that rare
// paths run often.
type Tuning struct {
	// Timeout is the engine's, and the unit of the replica's own retries.
	Timeout time.Duration
	// BatchBytes is the size at which a batch, or an engine's message, is full.
	BatchBytes int
	// QueueBytes and QueueLength bound the requests that wait for a batch or a barrier.
	QueueBytes, QueueLength int
	// BacklogBytes bounds what waits for the journal, and what waits to be
	// applied. Past it the member stops listening to its peers' engines.
	BacklogBytes int
	SegmentBytes int64
	RetainBytes  int64
	// CheckpointBytes is the least that is committed between two checkpoints.
	// It and ChunkBytes shape checkpoints, so all members need the same.
	CheckpointBytes, ChunkBytes int64
	// Hashes is the engine's, and all members need the same.
	Hashes int
}

// DefaultTuning suits real machines.
func DefaultTuning() Tuning {
	return Tuning{
		Timeout:         time.Second,
		BatchBytes:      512 << 10,
		QueueBytes:      128 << 20,
		QueueLength:     1 << 16,
		BacklogBytes:    256 << 20,
		SegmentBytes:    16 << 20,
		RetainBytes:     1 << 30,
		CheckpointBytes: 32 << 20,
		ChunkBytes:      1 << 20,
		Hashes:          100_000,
	}
}

// MaxCommandBytes is the size of the largest command.
const MaxCommandBytes = 8 << 20

// A Host gives a replica time, links and somewhere to block. No method calls
// back into the replica.
type Host interface {
	Now() engine.Time
	Wall() time.Time
	// Send may lose the message. It must copy wire, which is reused.
	Send(to machine.MemberID, wire []byte)
	// Run calls work outside the replica's steps, after the lane's earlier work.
	// Then it calls done as a step. The replica bounds the jobs on each lane.
	Run(lane Lane, work, done func())
}

// A Lane is a series of jobs. Different lanes run side by side.
type Lane int

// The lanes.
const (
	JournalLane Lane = iota
	ApplyLane
	CheckpointLane
	TransferLane
	Lanes // their number
)

// An Observer is told what a replica does, within its steps.
type Observer interface {
	// Committed reports a commit as the epoch's engine made it, with an index
	// that starts anew in each epoch. Those after a change of membership are void.
	Committed(machine.Epoch, engine.Commit)
	// Checkpointed reports a checkpoint, written or downloaded, that has become durable.
	Checkpointed(checkpoint.Manifest)
	Noted(engine.Branch)
}

type noObserver struct{}

func (noObserver) Committed(machine.Epoch, engine.Commit) {}
func (noObserver) Checkpointed(checkpoint.Manifest)       {}
func (noObserver) Noted(engine.Branch)                    {}
