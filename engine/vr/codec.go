package vr

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/wire"
)

// On the wire a message is its kind, then its fields in the order declared.
const (
	kindPrepare byte = iota + 1
	kindPrepareOK
	kindCommit
	kindHeartbeat
	kindHeartbeatReply
	kindStartViewChange
	kindDoViewChange
	kindStartView
	kindGetState
	kindNewState
)

func (m prepare) Append(b []byte) []byte { return m.ops.Append(cft.Header(b, kindPrepare, m.view)) }

func (m prepareOK) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindPrepareOK, m.view), m.op)
}

func (m commit) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindCommit, m.view), m.op)
}

func (m heartbeat) Append(b []byte) []byte {
	return m.beat.Append(cft.Header(b, kindHeartbeat, m.view))
}

func (m heartbeatReply) Append(b []byte) []byte {
	return m.echo.Append(cft.Header(b, kindHeartbeatReply, m.view))
}

func (m startViewChange) Append(b []byte) []byte {
	return wire.AppendBool(cft.Header(b, kindStartViewChange, m.view), m.entered)
}

func (m doViewChange) Append(b []byte) []byte {
	return m.log.Append(wire.AppendUint(cft.Header(b, kindDoViewChange, m.view), m.lastNormal))
}

func (m startView) Append(b []byte) []byte { return m.log.Append(cft.Header(b, kindStartView, m.view)) }

func (m getState) Append(b []byte) []byte {
	return wire.AppendUint(cft.Header(b, kindGetState, m.view), m.after)
}

func (m newState) Append(b []byte) []byte { return m.log.Append(cft.Header(b, kindNewState, m.view)) }

func decoder(voters []engine.ID) engine.Decoder {
	return cft.Decoder("vr", func(in *wire.Reader, from engine.ID, kind byte) engine.Message {
		w := wire.ReadCounter[view](in)
		in.Require(w > 0)
		switch kind {
		case kindPrepareOK:
			return prepareOK{w, cft.ReadIndex(in)}
		case kindHeartbeatReply:
			return heartbeatReply{w, cft.ReadEcho(in)}
		case kindStartViewChange:
			return startViewChange{w, in.Bool()}
		case kindDoViewChange:
			m := doViewChange{w, view(in.Uint()), cft.ReadPiece(in)}
			in.Require(m.lastNormal < w)
			return m
		case kindGetState:
			return getState{w, cft.ReadIndex(in)}
		case kindNewState:
			return newState{w, cft.ReadPiece(in)}
		}

		in.Require(w.primary(voters) == from)
		switch kind {
		case kindPrepare:
			m := prepare{w, cft.ReadRun(in, 0, 0)}
			in.Require(len(m.ops.Entries) > 0)
			return m
		case kindCommit:
			return commit{w, cft.ReadIndex(in)}
		case kindHeartbeat:
			return heartbeat{w, cft.ReadBeat(in)}
		case kindStartView:
			return startView{w, cft.ReadPiece(in)}
		}
		in.Fail()
		return nil
	})
}
