// Package chain holds what the engines with a tree of blocks share: the tree above
// the last commit, filling a block, and noticing a fork below a commit. Which blocks
// are valid, which branch is best and when a block is final are each engine's own rules.
//
// # Forks below a commit
//
// Nothing is ever rolled back. A member whose peers are ahead, with blocks that it
// cannot use, first asks them what they committed at its own last index. Once members
// with more weight than may lie contradict it, it halts. Otherwise it may take their
// checkpoint. A member remembers its last 65,536 commits for this, across restarts,
// but none from before a checkpoint that it downloaded, or that it crashed just after.
// If no peer remembers so far back, the fork goes unnoticed.
//
// # Stored and sent forms
//
//	resume point  ref of the committed block | the engine's own part
//	final         0x70 | asking | index | digest, or zeros if it is forgotten
//
//	kept record    0x70 | the engine's own
//	finals record  0x71 | index of the first | digests
package chain

import (
	"fmt"
	"iter"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/blocks"
	"github.com/synod/synod/internal/wire"
)

// Branches lists all that a member may note. An engine adds them to its own.
func Branches() []engine.Branch { return append(blocks.Branches(), bft.LateShare) }

// An Owner is the engine, as its member sees it.
type Owner interface {
	blocks.Owner
	// Rooted starts the engine's tree afresh at Root, from its part of a resume point. That is empty at first.
	Rooted(env engine.Env, resume []byte) error
}

// A Member is the part of such an engine that is the same in each.
type Member struct {
	*blocks.Store
	C *bft.Committee
	// Root is the last committed block. Before the first it is zero.
	Root blocks.Ref

	owner  Owner
	pool   *bft.Pool
	finals finals
	kept   []byte
}

// NewMember makes a member.
func NewMember(c *bft.Committee, owner Owner) *Member {
	return &Member{Store: blocks.NewStore(c, owner), C: c, owner: owner, pool: c.NewPool()}
}

// Links returns those of a child of the given block.
func Links(parent blocks.Ref) []blocks.Ref {
	if parent.Round == 0 {
		return nil
	}
	return []blocks.Ref{parent}
}

// Parent returns that of a block, which has one link at most.
func Parent(b *blocks.Block) blocks.Ref {
	if len(b.Links) == 0 {
		return blocks.Ref{}
	}
	return b.Links[0]
}

// Path returns the blocks after Root, up to the given one, if that descends from it.
func (m *Member) Path(to blocks.Ref) (path []*blocks.Block, descends bool) {
	for to != m.Root {
		b := m.Get(to)
		if b == nil {
			return nil, false
		}
		path, to = append(path, b), Parent(b)
	}
	slices.Reverse(path)
	return path, true
}

// Fill returns the waiting batches that are not yet on the path to a block.
func (m *Member) Fill(parent blocks.Ref) bft.Payload {
	m.pool.Unreserve()
	path, _ := m.Path(parent)
	for _, b := range path {
		m.pool.Reserve(b.Payload)
	}
	return m.pool.PeekAll()
}

// Commit makes a child of Root final.
func (m *Member) Commit(env engine.Env, b *blocks.Block, resume []byte) {
	if Parent(b) != m.Root {
		panic(fmt.Sprintf("chain: %v is not a child of %v", b.Ref, m.Root))
	}
	index := m.Index() + 1
	env.Commit(engine.Commit{Index: index, Batches: b.Payload.Batches(), Resume: append(b.Ref.Append(nil), resume...)})
	m.Root = b.Ref
	m.pool.Committed(env, index, b.Payload)
	m.finals.add(index, b.Digest)
	m.Settle(env, index, blocks.Frontier{Floor: b.Round})
}

func (m *Member) readResume(c engine.Checkpoint) (root blocks.Ref, rest []byte, err error) {
	if c.Index == 0 {
		return root, nil, nil
	}
	r := wire.NewReader(c.Resume)
	if root, rest = blocks.ReadRef(m.C, r), r.Rest(); r.End() != nil {
		err = fmt.Errorf("the checkpoint was not made by this engine: %w", wire.ErrMalformed)
	}
	return root, rest, err
}

func (m *Member) jump(env engine.Env, c engine.Checkpoint) error {
	root, rest, err := m.readResume(c)
	if err != nil {
		return err
	}
	m.Root = root
	m.pool.Jump(c.Index)
	m.finals.add(c.Index, root.Digest)
	m.Settle(env, c.Index, blocks.Frontier{Floor: root.Round})
	return m.owner.Rooted(env, rest)
}

const (
	keptRecord byte = 0x70 + iota
	finalsRecord
)

// Keep journals one record of the engine's, in place of the last, and after all the blocks that have entered.
func (m *Member) Keep(env engine.Env, record []byte) {
	m.kept = append([]byte{keptRecord}, record...)
	m.Write(env, m.Root.Round+1, m.kept)
}

// Start resumes from a checkpoint and the journal, and returns the record that was kept, if there is one.
func (m *Member) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) (kept []byte, err error) {
	if err := m.jump(env, from); err != nil {
		return nil, err
	}
	m.Store.Start(env, from.Index, blocks.Frontier{Floor: m.Root.Round})
	for seq, record := range journal {
		switch {
		case len(record) > 0 && record[0] == keptRecord:
			m.kept, kept = record, record[1:]
			m.ReplayOwn(seq)
		case len(record) > 0 && record[0] == finalsRecord:
			err = m.finals.replay(record[1:])
			m.ReplayOwn(seq)
		default:
			err = m.Replay(env, seq, record)
		}
		if err != nil {
			return nil, err
		}
	}
	m.Replayed()
	env.WakeAt(env.Now())
	return kept, nil
}

// Checkpointed implements [engine.Engine].
func (m *Member) Checkpointed(env engine.Env, c engine.Checkpoint) {
	root, _, err := m.readResume(c)
	if err == nil && c.Index > m.Index() {
		err = m.jump(env, c)
	}
	if err != nil {
		env.Halt(fmt.Errorf("checkpoint %d: %w", c.Index, err))
		return
	}
	// Both are written again, since the checkpoint frees the records before it.
	if m.Write(env, root.Round+1, m.finals.record()); m.kept != nil {
		m.Write(env, root.Round+1, m.kept)
	}
	m.Store.Checkpointed(env, c.Index, blocks.Frontier{Floor: root.Round})
	env.WakeAt(env.Now())
}

// Submit implements [engine.Engine].
func (m *Member) Submit(env engine.Env, b engine.Batch) bool {
	env.WakeAt(env.Now())
	m.Stir(env)
	return m.pool.Submit(env, b)
}

// Waiting reports whether some batch has yet to be committed.
func (m *Member) Waiting() bool { return !m.pool.Empty() }

// Suspect implements [engine.Engine].
func (m *Member) Suspect(env engine.Env, peer engine.ID) {
	env.WakeAt(env.Now())
	m.Store.Suspect(env, peer)
}

// Decode parses the messages that are not an engine's own. It asks valid, which must be pure, about each block.
func Decode(c *bft.Committee, b []byte, valid func(*blocks.Block) bool) (engine.Message, error) {
	switch {
	case blocks.Owns(b):
		return blocks.Decode(c, b, func(b *blocks.Block) bool { return len(b.Links) <= 1 && valid(b) })
	case len(b) > 0 && b[0] == finalKind:
		return decodeFinal(b[1:])
	}
	return bft.DecodeShare(b)
}

// Receive handles what Decode has returned.
func (m *Member) Receive(env engine.Env, from engine.ID, message engine.Message) {
	switch message := message.(type) {
	case bft.Share:
		m.pool.Receive(env, from, message)
	case final:
		m.onFinal(env, from, message)
	case blocks.Message:
		m.Store.Receive(wary{env, m}, from, message)
	}
	env.WakeAt(env.Now())
}

// Status reports on a member that has the given role if it has a vote.
func (m *Member) Status(role string) engine.Status {
	s := engine.Status{Role: role, Leader: m.C.Self, Rotates: true, Appended: m.Index()}
	if m.C.Weights[m.C.Self] == 0 {
		s.Role = "learner"
	}
	if !m.C.IsQuorum(m.Reachable()) {
		s.Leader = engine.Nobody
	}
	return s
}
