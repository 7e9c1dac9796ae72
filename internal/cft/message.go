package cft

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// These messages stand in for those of a paper's clients. They need no term:
// whoever leads on their arrival may serve the requests, and an answer stays true.
const (
	kindForward byte = iota + 0x80
	kindReadRequest
	kindReadReply
)

// Forwarded is a batch that was submitted at a follower.
type Forwarded struct{ Batch engine.Batch }

type readRequest struct{ tag engine.Tag }

type readReply struct {
	tag engine.Tag
	at  engine.Index
}

// Append is [engine.Message.Append].
func (m Forwarded) Append(b []byte) []byte { return append(append(b, kindForward), m.Batch...) }

func (m readRequest) Append(b []byte) []byte { return Header(b, kindReadRequest, m.tag) }

func (m readReply) Append(b []byte) []byte {
	return wire.AppendUint(Header(b, kindReadReply, m.tag), m.at)
}

func (m Forwarded) String() string   { return fmt.Sprintf("forward bytes=%d", len(m.Batch)) }
func (m readRequest) String() string { return fmt.Sprintf("read-request tag=%d", m.tag) }
func (m readReply) String() string   { return fmt.Sprintf("read-reply tag=%d at=%d", m.tag, m.at) }

// Decoder makes a protocol's decoder. It reads the shared messages itself, and
// leaves any other kind to read, which fails the reader if it knows no such kind.
func Decoder(protocol string, read func(in *wire.Reader, from engine.ID, kind byte) engine.Message) engine.Decoder {
	return func(from engine.ID, b []byte) (m engine.Message, _ error) {
		in := wire.NewReader(b)
		switch kind := in.Byte(); kind {
		case kindForward:
			batch := in.Rest()
			in.Require(batch != nil)
			m = Forwarded{batch}
		case kindReadRequest:
			m = readRequest{engine.Tag(in.Uint())}
		case kindReadReply:
			m = readReply{engine.Tag(in.Uint()), ReadIndex(in)}
		default:
			m = read(in, from, kind)
		}
		if err := in.End(); err != nil {
			return nil, fmt.Errorf("%s: message from member %d: %w", protocol, from, err)
		}
		return m, nil
	}
}
