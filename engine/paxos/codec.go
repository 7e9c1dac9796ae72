package paxos

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/wire"
)

// On the wire a message is its kind, then its fields in the order declared.
const (
	kindCanvass byte = iota + 1
	kindSupport
	kindTakeOver
	kindPreempted
	kindPrepare
	kindPromise
	kindAccept
	kindAccepted
	kindFlushed
	kindCommitNotice
	kindHeartbeat
	kindHeartbeatReply
	kindFetch
	kindChosen
)

func (m canvass) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindCanvass, m.promised), m.commit)
}

func (m support) Append(b []byte) []byte { return cft.Header(b, kindSupport, m.promised) }

func (m takeOver) Append(b []byte) []byte { return cft.Header(b, kindTakeOver, m.ballot) }

func (m preempted) Append(b []byte) []byte { return cft.Header(b, kindPreempted, m.ballot) }

func (m prepare) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindPrepare, m.ballot), m.after)
}

func (m promise) Append(b []byte) []byte { return m.votes.Append(cft.Header(b, kindPromise, m.ballot)) }

func (m accept) Append(b []byte) []byte { return m.values.Append(cft.Header(b, kindAccept, m.ballot)) }

func (m accepted) Append(b []byte) []byte {
	return wire.AppendUint(wire.AppendUint(cft.Header(b, kindAccepted, m.ballot), m.after), m.last)
}

func (m flushed) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindFlushed, m.ballot), m.upTo)
}

func (m commitNotice) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindCommitNotice, m.ballot), m.upTo)
}

func (m heartbeat) Append(b []byte) []byte {
	return m.beat.Append(cft.Header(b, kindHeartbeat, m.ballot))
}

func (m heartbeatReply) Append(b []byte) []byte {
	return m.echo.Append(cft.Header(b, kindHeartbeatReply, m.ballot))
}

func (m fetch) Append(b []byte) []byte { return wire.AppendUint(append(b, kindFetch), m.after) }

func (m chosen) Append(b []byte) []byte { return m.values.Append(append(b, kindChosen)) }

func decoder(members int) engine.Decoder {
	return cft.Decoder("paxos", func(in *wire.Reader, from engine.ID, kind byte) engine.Message {
		switch kind {
		case kindCanvass:
			return canvass{wire.ReadCounter[ballot](in), cft.ReadIndex(in)}
		case kindSupport:
			return support{wire.ReadCounter[ballot](in)}
		case kindFetch:
			return fetch{cft.ReadIndex(in)}
		case kindChosen:
			return chosen{cft.ReadPiece(in)}
		}

		b := wire.ReadCounter[ballot](in)
		in.Require(b > 0)
		switch kind {
		case kindPreempted:
			return preempted{b}
		case kindPromise:
			return promise{b, cft.ReadPiece(in)}
		case kindAccepted:
			m := accepted{b, cft.ReadIndex(in), cft.ReadIndex(in)}
			in.Require(m.after < m.last)
			return m
		case kindFlushed:
			return flushed{b, cft.ReadIndex(in)}
		case kindHeartbeatReply:
			return heartbeatReply{b, cft.ReadEcho(in)}
		}

		in.Require(b.owner(members) == from)
		switch kind {
		case kindTakeOver:
			return takeOver{b}
		case kindPrepare:
			return prepare{b, cft.ReadIndex(in)}
		case kindAccept:
			m := accept{b, cft.ReadRun(in, cft.Stamp(b), cft.Stamp(b))}
			in.Require(len(m.values.Entries) > 0)
			return m
		case kindCommitNotice:
			return commitNotice{b, cft.ReadIndex(in)}
		case kindHeartbeat:
			return heartbeat{b, cft.ReadBeat(in)}
		}
		in.Fail()
		return nil
	})
}
