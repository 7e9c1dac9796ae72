package etcdraft

import (
	"encoding/binary"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A message holds the fields of a [pb.Message] that peers need, and is encoded
// in this order. Its sender and receiver are those of the link.
type message struct {
	kind         pb.MessageType
	term         uint64
	at           position // Index and LogTerm, or where a snapshot ends
	commit, hint uint64
	reject       bool
	context      []byte
	entries      []*pb.Entry // terms and data; an append's indexes follow from at
}

func fromLibrary(m *pb.Message) message {
	at := position{m.GetIndex(), m.GetLogTerm()}
	if m.GetType() == pb.MsgSnap {
		at = position{m.GetSnapshot().GetMetadata().GetIndex(), m.GetSnapshot().GetMetadata().GetTerm()}
	}
	return message{m.GetType(), m.GetTerm(), at, m.GetCommit(), m.GetRejectHint(), m.GetReject(), m.GetContext(), m.GetEntries()}
}

func (m message) toLibrary(from, to engine.ID, members *pb.ConfState) *pb.Message {
	out := &pb.Message{
		Type: &m.kind, From: new(nodeID(from)), To: new(nodeID(to)), Term: &m.term, Index: &m.at.index, LogTerm: &m.at.term,
		Commit: &m.commit, RejectHint: &m.hint, Reject: &m.reject, Context: m.context, Entries: m.entries,
	}
	if m.kind == pb.MsgSnap {
		out.Snapshot = snapshotAt(m.at, members)
	}
	return out
}

func newEntry(at position, data []byte) *pb.Entry {
	return &pb.Entry{Index: &at.index, Term: &at.term, Data: data}
}

func (m message) String() string {
	s := m.kind.String()
	for _, field := range []struct {
		name  string
		value uint64
	}{
		{"term", m.term}, {"index", m.at.index}, {"logterm", m.at.term},
		{"entries", uint64(len(m.entries))}, {"commit", m.commit}, {"hint", m.hint},
	} {
		if field.value != 0 {
			s += fmt.Sprintf(" %s=%d", field.name, field.value)
		}
	}
	if m.reject {
		s += " rejected"
	}
	return s
}

func (m message) Append(b []byte) []byte {
	b = appendPosition(wire.AppendUint(append(b, byte(m.kind)), m.term), m.at)
	b = wire.AppendBool(wire.AppendUint(wire.AppendUint(b, m.commit), m.hint), m.reject)
	b = wire.AppendCount(wire.AppendBytes(b, m.context), len(m.entries))
	for _, e := range m.entries {
		b = wire.AppendBytes(wire.AppendUint(b, e.GetTerm()), e.GetData())
	}
	return b
}

func decode(_ engine.ID, b []byte) (engine.Message, error) {
	in := wire.NewReader(b)
	m := message{
		kind: pb.MessageType(in.Byte()), term: wire.ReadCounter[uint64](in), at: readPosition(in),
		commit: wire.ReadCounter[uint64](in), hint: wire.ReadCounter[uint64](in), reject: in.Bool(), context: in.Bytes(),
	}
	m.entries = make([]*pb.Entry, in.Count())
	for i := range m.entries {
		m.entries[i] = newEntry(position{m.at.index + 1 + uint64(i), wire.ReadCounter[uint64](in)}, in.Bytes())
	}
	if in.End() != nil || !m.wellFormed() {
		return nil, fmt.Errorf("etcdraft: %w", wire.ErrMalformed)
	}
	return m, nil
}

// wellFormed reports whether m has the shape that the library expects of its kind.
func (m message) wellFormed() bool {
	// With no term, a message passes for a local one.
	if forwarded := m.kind == pb.MsgProp || m.kind == pb.MsgReadIndex; forwarded != (m.term == 0) {
		return false
	}
	switch m.kind {
	case pb.MsgProp:
		return len(m.entries) == 1 && len(m.entries[0].GetData()) > 0
	case pb.MsgReadIndex, pb.MsgReadIndexResp:
		return len(m.entries) == 1 && len(m.entries[0].GetData()) == counterBytes
	case pb.MsgHeartbeat, pb.MsgHeartbeatResp:
		return len(m.entries) == 0 && (len(m.context) == 0 || len(m.context) == counterBytes)
	case pb.MsgApp, pb.MsgSnap:
		term := m.at.term
		for _, e := range m.entries {
			if e.GetTerm() < max(term, 1) {
				return false
			}
			term = e.GetTerm()
		}
		return term <= m.term && (m.at.index == 0) == (m.at.term == 0)
	case pb.MsgAppResp, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgTimeoutNow:
		return len(m.entries) == 0
	}
	return false
}

// The library counts barriers in a heartbeat's context, and tags are written likewise.
const counterBytes = 8

func encodeCounter(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
func decodeCounter(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

func appendPosition(b []byte, p position) []byte {
	return wire.AppendUint(wire.AppendUint(b, p.index), p.term)
}

func readPosition(in *wire.Reader) position {
	return position{wire.ReadCounter[uint64](in), wire.ReadCounter[uint64](in)}
}
