package session

import (
	"errors"

	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/wire"
)

const format = 1

// MaxRequestBytes bounds an encoded Request.
const MaxRequestBytes = kv.MaxBatchBytes + 64

// errOtherFormat reports a caller whose messages this program cannot read.
var errOtherFormat = errors.New("the client and the member are of releases with different session protocols; upgrade the older one")

// A Request goes from a caller to a member.
type Request interface{ AppendRequest([]byte) []byte }

type (
	// Hello comes first, once. It is answered by a [Status], as is a Ping.
	Hello struct {
		Caller kv.Caller
		// Relays says that the calls are others', so the stream's own credentials must not pass to them.
		Relays bool
	}
	// Ping asks for a [Status].
	Ping struct{}
	// Submit asks the member to propose a batch.
	Submit struct{ Command []byte }
	// Query asks the member alone, and orders nothing.
	Query struct {
		Number uint64
		// Barrier makes the answers linearizable.
		Barrier   bool
		Questions [][]byte
	}
	// Watch begins a feed of [Events].
	Watch struct {
		Feed                    FeedID
		Key, End                []byte
		From                    int64
		PrevKV, NoPut, NoDelete bool
		// As is credentials, attached to nothing.
		As []byte
	}
	// Ack says that a feed's events through a revision take no more room at the caller.
	Ack struct {
		Feed    FeedID
		Through int64
	}
	// Probe asks how far a feed, or with AllFeeds each, has got.
	Probe struct{ Feed FeedID }
	// Unwatch ends a feed.
	Unwatch struct{ Feed FeedID }
)

// A FeedID is chosen by the caller, and used once.
type FeedID uint64

// AllFeeds is the ID of no feed.
const AllFeeds FeedID = 0

const (
	tagHello byte = iota + 1
	tagPing
	tagSubmit
	tagQuery
	tagWatch
	tagAck
	tagProbe
	tagUnwatch
)

// AppendRequest implements [Request].
func (m Hello) AppendRequest(b []byte) []byte {
	return wire.AppendBool(kv.AppendCaller(append(b, tagHello, format), m.Caller), m.Relays)
}

// AppendRequest implements [Request].
func (Ping) AppendRequest(b []byte) []byte { return append(b, tagPing) }

// AppendRequest implements [Request].
func (m Submit) AppendRequest(b []byte) []byte { return append(append(b, tagSubmit), m.Command...) }

// AppendRequest implements [Request].
func (m Query) AppendRequest(b []byte) []byte {
	return wire.AppendList(wire.AppendBool(wire.AppendUint(append(b, tagQuery), m.Number), m.Barrier), m.Questions)
}

// AppendRequest implements [Request].
func (m Watch) AppendRequest(b []byte) []byte {
	b = wire.AppendBytes(wire.AppendBytes(wire.AppendUint(append(b, tagWatch), m.Feed), m.Key), m.End)
	b = wire.AppendBool(wire.AppendBool(wire.AppendBool(wire.AppendInt(b, m.From), m.PrevKV), m.NoPut), m.NoDelete)
	return wire.AppendBytes(b, m.As)
}

// AppendRequest implements [Request].
func (m Ack) AppendRequest(b []byte) []byte {
	return wire.AppendInt(wire.AppendUint(append(b, tagAck), m.Feed), m.Through)
}

// AppendRequest implements [Request].
func (m Probe) AppendRequest(b []byte) []byte { return wire.AppendUint(append(b, tagProbe), m.Feed) }

// AppendRequest implements [Request].
func (m Unwatch) AppendRequest(b []byte) []byte {
	return wire.AppendUint(append(b, tagUnwatch), m.Feed)
}

// DecodeRequest returns a request that points into b.
func DecodeRequest(b []byte) (m Request, err error) {
	switch r := wire.NewReader(b); r.Byte() {
	case tagHello:
		if r.Byte() != format {
			return nil, errOtherFormat
		}
		m, err = Hello{kv.ReadCaller(r), r.Bool()}, r.End()
	case tagPing:
		m, err = Ping{}, r.End()
	case tagSubmit:
		m, err = Submit{r.Rest()}, r.End()
	case tagQuery:
		m, err = Query{r.Uint(), r.Bool(), r.List(kv.MaxBatchCalls)}, r.End()
	case tagWatch:
		m, err = Watch{FeedID(r.Uint()), r.Bytes(), r.Bytes(), r.Int(), r.Bool(), r.Bool(), r.Bool(), r.Bytes()}, r.End()
	case tagAck:
		m, err = Ack{FeedID(r.Uint()), r.Int()}, r.End()
	case tagProbe:
		m, err = Probe{FeedID(r.Uint())}, r.End()
	case tagUnwatch:
		m, err = Unwatch{FeedID(r.Uint())}, r.End()
	default:
		err = wire.ErrMalformed
	}
	return m, err
}
