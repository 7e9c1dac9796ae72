package raft

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// On the wire a message is its kind, then its fields in the order declared.
const (
	kindPreVoteRequest byte = iota + 1
	kindPreVote
	kindVoteRequest
	kindVote
	kindNewerTerm
	kindAppend
	kindAccepted
	kindCommitNotice
	kindHeartbeat
	kindHeartbeatReply
	kindTimeoutNow
	kindForward
	kindReadRequest
	kindReadReply
)

func header(b []byte, kind byte, t term) []byte { return wire.AppendUint(append(b, kind), t) }

func appendPosition(b []byte, p position) []byte {
	return wire.AppendUint(wire.AppendUint(b, p.index), p.term)
}

func (m preVoteRequest) Append(b []byte) []byte {
	return appendPosition(header(b, kindPreVoteRequest, m.term), m.last)
}

func (m preVote) Append(b []byte) []byte {
	return wire.AppendBool(header(b, kindPreVote, m.term), m.granted)
}

func (m voteRequest) Append(b []byte) []byte {
	return appendPosition(header(b, kindVoteRequest, m.term), m.last)
}

func (m vote) Append(b []byte) []byte { return header(b, kindVote, m.term) }

func (m newerTerm) Append(b []byte) []byte { return header(b, kindNewerTerm, m.term) }

func (m appendEntries) Append(b []byte) []byte {
	b = appendPosition(header(b, kindAppend, m.term), m.prev)
	b = wire.AppendCount(wire.AppendUint(b, m.commit), len(m.entries))
	for _, e := range m.entries {
		b = wire.AppendBytes(wire.AppendUint(b, e.term), e.batch)
	}
	return b
}

func (m accepted) Append(b []byte) []byte {
	return wire.AppendUint(header(b, kindAccepted, m.term), m.index)
}

func (m commitNotice) Append(b []byte) []byte {
	return wire.AppendUint(header(b, kindCommitNotice, m.term), m.commit)
}

func (m heartbeat) Append(b []byte) []byte {
	b = wire.AppendUint(header(b, kindHeartbeat, m.term), m.round)
	b = appendPosition(wire.AppendUint(b, m.commit), m.check)
	return wire.AppendBool(wire.AppendBool(b, m.oldest), m.remind)
}

func (m heartbeatReply) Append(b []byte) []byte {
	b = wire.AppendUint(header(b, kindHeartbeatReply, m.term), m.round)
	return appendPosition(wire.AppendBool(b, m.holds), m.hint)
}

func (m timeoutNow) Append(b []byte) []byte { return header(b, kindTimeoutNow, m.term) }

func (m forward) Append(b []byte) []byte { return append(append(b, kindForward), m.batch...) }

func (m readRequest) Append(b []byte) []byte {
	return wire.AppendUint(append(b, kindReadRequest), m.tag)
}

func (m readReply) Append(b []byte) []byte {
	return wire.AppendUint(wire.AppendUint(append(b, kindReadReply), m.tag), m.at)
}

func decode(from engine.ID, b []byte) (engine.Message, error) {
	in := wire.NewReader(b)
	m := readMessage(in)
	if err := in.End(); err != nil {
		return nil, fmt.Errorf("raft: message from member %d: %w", from, err)
	}
	return m, nil
}

func readMessage(in *wire.Reader) engine.Message {
	kind := in.Byte()
	switch kind {
	case kindForward:
		m := forward{in.Rest()}
		in.Require(m.batch != nil)
		return m
	case kindReadRequest:
		return readRequest{engine.Tag(in.Uint())}
	case kindReadReply:
		return readReply{engine.Tag(in.Uint()), readIndex(in)}
	}

	t := readTerm(in)
	in.Require(t > 0 || kind == kindPreVoteRequest || kind == kindPreVote)
	switch kind {
	case kindPreVoteRequest:
		return preVoteRequest{t, readPositionUpTo(in, t)}
	case kindPreVote:
		return preVote{t, in.Bool()}
	case kindVoteRequest:
		return voteRequest{t, readPositionUpTo(in, t-1)}
	case kindVote:
		return vote{t}
	case kindNewerTerm:
		return newerTerm{t}
	case kindAppend:
		return readAppend(in, t)
	case kindAccepted:
		return accepted{t, readIndex(in)}
	case kindCommitNotice:
		return commitNotice{t, readIndex(in)}
	case kindHeartbeat:
		return heartbeat{t, round(in.Uint()), readIndex(in), readPositionUpTo(in, t), in.Bool(), in.Bool()}
	case kindHeartbeatReply:
		return heartbeatReply{t, round(in.Uint()), in.Bool(), readPositionUpTo(in, t)}
	case kindTimeoutNow:
		return timeoutNow{t}
	}
	in.Fail()
	return nil
}

func readAppend(in *wire.Reader, t term) appendEntries {
	m := appendEntries{term: t, prev: readPositionUpTo(in, t), commit: readIndex(in)}
	floor := max(m.prev.term, 1)
	for range in.Count() {
		e := entry{readTerm(in), in.Bytes()}
		if e.term < floor || e.term > t { // terms never fall along a log
			in.Fail()
			break
		}
		m.entries, floor = append(m.entries, e), e.term
	}
	in.Require(len(m.entries) > 0 && m.lastIndex() < wire.CounterLimit)
	return m
}

func readTerm(in *wire.Reader) term { return wire.ReadCounter[term](in) }

func readIndex(in *wire.Reader) engine.Index { return wire.ReadCounter[engine.Index](in) }

func readPosition(in *wire.Reader) position {
	p := position{readIndex(in), readTerm(in)}
	in.Require((p.index == 0) == (p.term == 0))
	return p
}

// readPositionUpTo reads a position whose term is no later than t.
func readPositionUpTo(in *wire.Reader, t term) position {
	p := readPosition(in)
	in.Require(p.term <= t)
	return p
}
