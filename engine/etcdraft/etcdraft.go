package etcdraft

import (
	"io"
	"log"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
)

// Protocol returns etcd's Raft. Its engines are also an [engine.Reader] and an
// [engine.Transferrer].
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "etcdraft" }

func (protocol) Model(total engine.Weight) engine.Model {
	m := cft.Model(total)
	m.EqualWeights = true
	return m
}

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	a := &adapter{cfg: cfg, heard: make([]engine.Time, len(cfg.Weights))}
	a.store.members = &pb.ConfState{}
	for id, w := range cfg.Weights {
		list := &a.store.members.Voters
		if w == 0 {
			list = &a.store.members.Learners
		}
		*list = append(*list, nodeID(engine.ID(id)))
	}
	return a, decode
}

// Bounds on memory. Those in bytes are multiples of [engine.Config.MessageBytes].
const (
	windowAppends = 256  // appends that one follower has not acknowledged
	windowBytes   = 8    // their size
	tailBytes     = 16   // entries that a leader has not committed
	maxReads      = 4096 // barriers waiting at the leader
)

// adapter is one member's engine. The library's output is taken after every
// input, so store and soft are never behind it.
type adapter struct {
	cfg   engine.Config
	node  *raft.RawNode
	store storage
	soft  raft.SoftState

	checkpoint uint64
	reads      struct{ taken, answered uint64 } // by this member as the leader of the present term

	heard    []engine.Time // when each member last sent anything
	deadline engine.Time   // of a leader's next tick, or anyone else's next campaign
	patience time.Duration // doubles with each campaign, until a leader is known
}

var (
	_ engine.Reader      = (*adapter)(nil)
	_ engine.Transferrer = (*adapter)(nil)
)

// The library numbers members from 1, so its None is Nobody.
func nodeID(id engine.ID) uint64   { return uint64(id + 1) }
func memberID(id uint64) engine.ID { return engine.ID(id) - 1 }

// boot starts the library from the store, as a follower of nobody. It has
// delivered the entries up to applied.
func (a *adapter) boot(env engine.Env, applied uint64) {
	size := uint64(a.cfg.MessageBytes)
	node, err := raft.NewRawNode(&raft.Config{
		ID:                        nodeID(a.cfg.Self),
		Storage:                   &a.store,
		Applied:                   applied,
		AsyncStorageWrites:        true,
		ElectionTick:              ticksPerTimeout,
		HeartbeatTick:             1,
		PreVote:                   true,
		CheckQuorum:               true,
		ReadOnlyOption:            raft.ReadOnlySafe,
		MaxSizePerMsg:             size,
		MaxInflightMsgs:           windowAppends,
		MaxInflightBytes:          windowBytes * size,
		MaxUncommittedEntriesSize: tailBytes * size,
		Logger:                    &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err != nil {
		panic(err)
	}
	a.node, a.soft = node, raft.SoftState{}
	a.flush(env)
}

func (a *adapter) Submit(env engine.Env, b engine.Batch) bool {
	defer a.flush(env)
	return a.node.Propose(b) == nil
}

func (a *adapter) Barrier(env engine.Env, tag engine.Tag) {
	if !a.leads() || a.admitRead(env) {
		a.node.ReadIndex(encodeCounter(uint64(tag)))
		a.flush(env)
	}
}

func (a *adapter) Transfer(env engine.Env, to engine.ID) {
	if a.leads() {
		a.node.TransferLeader(nodeID(to))
		a.flush(env)
	}
}

func (a *adapter) Receive(env engine.Env, from engine.ID, received engine.Message) {
	m := received.(message)
	a.checkLease(env, from, m)
	if a.admit(env, m) {
		// It fails for a proposal that it has no room for, which will come again.
		_ = a.node.Step(m.toLibrary(from, a.cfg.Self, a.store.members))
		a.flush(env)
	}
	a.hear(env, from, m)
	env.WakeAt(a.deadline)
}

// Done is never called, since the log is in memory.
func (*adapter) Done(engine.Env, engine.Tag, [][]byte) {}

var roles = [...]string{
	raft.StateFollower: "follower", raft.StatePreCandidate: "pre-candidate",
	raft.StateCandidate: "candidate", raft.StateLeader: "leader",
}

func (a *adapter) Status() engine.Status {
	return engine.Status{
		Role: roles[a.soft.RaftState], Leader: a.leader(), Term: a.store.term, Appended: engine.Index(a.store.last().index),
	}
}

func (a *adapter) leads() bool { return a.soft.RaftState == raft.StateLeader }

func (a *adapter) leader() engine.ID { return memberID(a.soft.Lead) }
