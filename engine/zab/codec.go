package zab

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/wire"
)

// On the wire a message is its kind, then its fields in the order declared.
const (
	kindNominate byte = iota + 1
	kindTakeOver
	kindLaterEpoch
	kindCurrentEpoch
	kindNewEpoch
	kindAckEpoch
	kindGetHistory
	kindHistory
	kindNewLeader
	kindGetDiff
	kindDiff
	kindAckLeader
	kindCommitLeader
	kindPropose
	kindAck
	kindCommit
	kindPing
	kindPong
)

// indexed writes a message that has only an epoch and an index.
func indexed(b []byte, kind byte, e epoch, i engine.Index) []byte {
	return wire.AppendUint(cft.Header(b, kind, e), i)
}

func (m nominate) Append(b []byte) []byte     { return indexed(b, kindNominate, m.accepted, m.commit) }
func (m takeOver) Append(b []byte) []byte     { return cft.Header(b, kindTakeOver, m.epoch) }
func (m laterEpoch) Append(b []byte) []byte   { return cft.Header(b, kindLaterEpoch, m.epoch) }
func (m currentEpoch) Append(b []byte) []byte { return cft.Header(b, kindCurrentEpoch, m.accepted) }
func (m newEpoch) Append(b []byte) []byte     { return cft.Header(b, kindNewEpoch, m.epoch) }
func (m getHistory) Append(b []byte) []byte   { return indexed(b, kindGetHistory, m.epoch, m.after) }
func (m getDiff) Append(b []byte) []byte      { return indexed(b, kindGetDiff, m.epoch, m.after) }
func (m ackLeader) Append(b []byte) []byte    { return indexed(b, kindAckLeader, m.epoch, m.counter) }
func (m commitLeader) Append(b []byte) []byte {
	return indexed(b, kindCommitLeader, m.epoch, m.counter)
}
func (m ack) Append(b []byte) []byte    { return indexed(b, kindAck, m.epoch, m.counter) }
func (m commit) Append(b []byte) []byte { return indexed(b, kindCommit, m.epoch, m.counter) }

func (m history) Append(b []byte) []byte { return m.piece.Append(cft.Header(b, kindHistory, m.epoch)) }
func (m diff) Append(b []byte) []byte    { return m.piece.Append(cft.Header(b, kindDiff, m.epoch)) }
func (m ping) Append(b []byte) []byte    { return m.beat.Append(cft.Header(b, kindPing, m.epoch)) }
func (m pong) Append(b []byte) []byte    { return m.echo.Append(cft.Header(b, kindPong, m.epoch)) }

func (m ackEpoch) Append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendBool(cft.Header(b, kindAckEpoch, m.epoch), m.counts), m.current)
	return m.history.Append(wire.AppendUint(wire.AppendUint(b, m.last.epoch), m.last.counter))
}

func (m newLeader) Append(b []byte) []byte {
	return m.history.Append(cft.Header(b, kindNewLeader, m.epoch))
}

func (m propose) Append(b []byte) []byte {
	return m.transactions.Append(cft.Header(b, kindPropose, m.epoch))
}

func readMessage(in *wire.Reader, _ engine.ID, kind byte) engine.Message {
	e := wire.ReadCounter[epoch](in)
	in.Require(e > 0 || kind == kindNominate || kind == kindCurrentEpoch)
	switch kind {
	case kindNominate:
		return nominate{e, cft.ReadIndex(in)}
	case kindTakeOver:
		return takeOver{e}
	case kindLaterEpoch:
		return laterEpoch{e}
	case kindCurrentEpoch:
		return currentEpoch{e}
	case kindNewEpoch:
		return newEpoch{e}
	case kindAckEpoch:
		m := ackEpoch{e, in.Bool(), epoch(in.Uint()), zxid{wire.ReadCounter[epoch](in), cft.ReadIndex(in)}, cft.ReadPiece(in)}
		in.Require(m.current <= e && m.last.counter == m.history.Last)
		return m
	case kindGetHistory:
		return getHistory{e, cft.ReadIndex(in)}
	case kindHistory:
		return history{e, cft.ReadPiece(in)}
	case kindNewLeader:
		return newLeader{e, cft.ReadPiece(in)}
	case kindGetDiff:
		return getDiff{e, cft.ReadIndex(in)}
	case kindDiff:
		return diff{e, cft.ReadPiece(in)}
	case kindAckLeader:
		return ackLeader{e, cft.ReadIndex(in)}
	case kindCommitLeader:
		return commitLeader{e, cft.ReadIndex(in)}
	case kindPropose:
		m := propose{e, cft.ReadRun(in, cft.Stamp(e), cft.Stamp(e))}
		in.Require(len(m.transactions.Entries) > 0)
		return m
	case kindAck:
		return ack{e, cft.ReadIndex(in)}
	case kindCommit:
		return commit{e, cft.ReadIndex(in)}
	case kindPing:
		return ping{e, cft.ReadBeat(in)}
	case kindPong:
		return pong{e, cft.ReadEcho(in)}
	}
	in.Fail()
	return nil
}
