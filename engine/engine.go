package engine

import (
	"iter"
	"math/rand/v2"
	"time"
)

// A Protocol makes one Engine for each epoch.
type Protocol interface {
	// Name is how cluster files and flags spell the protocol, in lower case.
	Name() string
	// Model says which faults the protocol bears among members of this total weight.
	Model(total Weight) Model
	// Branches lists all that its engines may pass to [Env.Note].
	Branches() []Branch
	// New makes one member's engine, and the decoder for its peers' messages.
	New(Config) (Engine, Decoder)
}

// A Model bounds the faults under which a protocol keeps its promises.
type Model struct {
	// Lying is the weight that may act arbitrarily with no loss of safety.
	Lying Weight
	// Down is the weight, liars included, that may be away with no loss of progress.
	Down Weight

	// The rest is the same for every total weight.

	// Byzantine says that the protocol is made to bear liars.
	Byzantine bool
	// EqualWeights says that it counts heads, so its voters must all weigh the same.
	EqualWeights bool
	// Synchrony says what rests on messages and syncs being quick.
	Synchrony Synchrony
	// MinMembers is the smallest cluster that may run it.
	MinMembers int
	// Timing says, for people, what it assumes of delays, and Finality what a commit rests on.
	Timing, Finality string
}

// Synchrony is how far a protocol relies on time.
type Synchrony int

const (
	// Eventual is to be safe under any delay, and to commit once delays stay well under the timeout.
	Eventual Synchrony = iota
	// ForProgress is to be safe under any delay, and to commit only while clocks agree
	// and a message and a sync take about a hundredth of the timeout.
	ForProgress
	// ForSafety is to need such speed at all times, and even then to be safe only in all likelihood.
	ForSafety
)

// Config describes one member's place in an epoch.
type Config struct {
	Self    ID
	Weights Weights
	// Keys is set if the protocol is Byzantine.
	Keys Keys
	// Rand is the engine's only source of chance.
	Rand *rand.Rand
	// Timeout is how long silence lasts before it suggests a failure. Other
	// delays, such as the heartbeat interval, derive from it.
	Timeout time.Duration
	// MessageBytes is the payload at which a message counts as full. One batch
	// may be larger and then travels alone. Flow-control windows and caches are
	// small multiples of it.
	MessageBytes int
	// RetainBytes caps the history kept, behind the latest checkpoint, for the
	// sake of peers that are catching up.
	RetainBytes int64
	// Hashes is how many a member of the greatest weight may work out in one Timeout,
	// if the protocol proves work. It is the same for all members.
	Hashes int
}

// A Message is what one engine tells another. It is not changed once sent.
type Message interface {
	// Append appends the message's wire form to b.
	Append(b []byte) []byte
	// String is a short line for traces. Its first word is the kind of message.
	String() string
}

// A Decoder parses a message from an authenticated peer, and checks whatever
// can be checked without the engine's state. It is pure, so it may run on any
// goroutine. The message may keep references into wire.
type Decoder func(from ID, wire []byte) (Message, error)

// An Engine orders batches. Its methods are called one at a time and never block.
type Engine interface {
	// Start is the first call. It resumes from the latest checkpoint, which is
	// zero at first, and from the records that were durable and not released,
	// oldest first. The checkpoint may be ahead of all that the journal holds.
	// The next commit has index from.Index+1, even if it was made before.
	Start(env Env, from Checkpoint, journal iter.Seq2[Seq, []byte]) error
	// Submit asks, at any member, that b be ordered. It may then commit never,
	// once or several times. False means that b was not taken and has left no trace.
	Submit(env Env, b Batch) bool
	// Receive delivers a message. Those of peers may be lost, doubled or reordered.
	Receive(env Env, from ID, m Message)
	// Suspect says that the link to peer broke: a hint, never a proof.
	Suspect(env Env, peer ID)
	// Wake answers [Env.WakeAt].
	Wake(env Env)
	// Done answers [Env.Load], with the records in the order asked for.
	Done(env Env, tag Tag, result [][]byte)
	// Checkpointed says that the state as of c is durable at this member. If
	// the engine has committed c.Index it may forget its history up to there.
	// If not, it jumps: its next commit has index c.Index+1.
	Checkpointed(env Env, c Checkpoint)
	// Status is for people and probes. The replica decides nothing from it.
	Status() Status
}

// A Reader is an Engine with a read barrier that is cheaper than a commit.
type Reader interface {
	// Barrier asks for [Env.Readable]. It may go unanswered. No tag is used
	// twice by one member, not even across restarts.
	Barrier(env Env, tag Tag)
}

// A Transferrer is an Engine whose leader can hand over.
type Transferrer interface {
	// Transfer asks a leader to try to make another member the leader. At any
	// other member it does nothing.
	Transfer(env Env, to ID)
}

// Status is an engine's account of itself.
type Status struct {
	// Role is the member's part, in the protocol's own word: "leader", "follower".
	Role string
	// Leader is Nobody unless the member believes that the cluster can commit.
	// An engine with no fixed leader then names any member that is up.
	Leader ID
	// Rotates says that the lead passes on as a matter of course. Operators are then
	// not told of each change: to them, every member that can commit names itself.
	Rotates bool
	// Term is the protocol's term, view or ballot, if it has one.
	Term uint64
	// Appended is the highest index that the member holds, decided or not.
	Appended Index
}
