package link

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/synod/synod/machine"
)

const (
	// maxQueuedBytes bounds what waits for one peer. Later messages are lost.
	maxQueuedBytes = 64 << 20
	// keptBufferBytes is the most memory that a link holds on to after a burst.
	keptBufferBytes = 4 << 20

	minRedial = 10 * time.Millisecond
	maxRedial = 500 * time.Millisecond
	// deadAfter is how long a peer's host may acknowledge nothing before the connection is given up.
	deadAfter = 5 * time.Second
)

type outbound struct {
	mu     sync.Mutex
	queued []byte
	ready  chan struct{}
	// redial cuts a wait short, when the peer has been seen to be up.
	redial chan struct{}
	// dialling says that a goroutine serves the link.
	dialling, up atomic.Bool
}

// Linked reports whether there is a connection to a peer.
func (m *Mesh) Linked(to machine.MemberID) bool {
	l := m.links.Load().byID[to]
	return l != nil && l.out.up.Load()
}

// Send queues a copy of a message. It never blocks.
func (m *Mesh) Send(to machine.MemberID, message []byte) {
	l := m.links.Load().byID[to]
	if l == nil || severed.Load() {
		return
	}
	if len(message) > maxMessageBytes {
		m.log.Error("a message is too large for the link, and is lost", "peer", l.name(), "bytes", len(message))
		return
	}
	out := &l.out
	out.mu.Lock()
	if len(out.queued) < maxQueuedBytes {
		out.queued = appendMessage(out.queued, message)
	}
	out.mu.Unlock()
	if signal(out.ready); !out.dialling.Load() {
		signal(m.changed)
	}
}

func appendMessage(b, message []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(b, uint32(len(message))), message...)
}

// swap takes what is queued, and leaves a used buffer in its place.
func (out *outbound) swap(used []byte) []byte {
	if cap(used) > keptBufferBytes {
		used = nil
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	queued := out.queued
	out.queued = used[:0]
	return queued
}

func (out *outbound) discard() {
	select {
	case <-out.ready:
	default:
	}
	out.swap(nil)
}

func (m *Mesh) dialWhileWanted(ctx context.Context, l *link, h Handler) {
	out := &l.out
	wait, reported := minRedial, false
	var cause error
	for l.wanted() {
		connected, err := m.dialAndSend(ctx, l, h)
		if ctx.Err() != nil {
			return
		}
		if peer := l.peer.Load(); !peer.former {
			measure(func(meter Meter) { meter.FailedToReach(peer.ID) })
		}
		if connected {
			wait, reported = minRedial, false
		}
		// An outage is logged once it has lasted, and again if it proves to be a mistake of setup.
		mistake := errors.Is(err, errStranger) || errors.Is(err, errOtherCluster) || errors.Is(err, errOtherFormat)
		if peer := l.peer.Load(); !peer.former && (!reported && wait == maxRedial || mistake && !errors.Is(err, cause)) {
			m.log.Warn("no link to a peer", "peer", l.name(), "address", peer.Peer, "error", err)
			reported, cause = true, err
		}
		out.discard()
		select {
		case <-ctx.Done():
			return
		case <-out.redial:
		case <-time.After(wait):
		}
		wait = min(2*wait, maxRedial)
	}
}

func (m *Mesh) dialAndSend(ctx context.Context, l *link, h Handler) (connected bool, err error) {
	dialer := net.Dialer{Timeout: handshakeTimeout, Control: limitRetransmission}
	raw, err := dialer.DialContext(ctx, "tcp", l.peer.Load().Peer)
	if err != nil {
		return false, err
	}
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	context.AfterFunc(ctx, func() { _ = raw.Close() })

	met, err := m.handshake(ctx, raw, l)
	conn := met.conn
	if err == nil && met.theirs < met.ours {
		_, err = conn.Write(appendMessage(nil, h.Introduction(met.theirs)))
	}
	if err == nil {
		err = raw.SetDeadline(time.Time{})
	}
	if err != nil {
		return false, err
	}
	m.log.Debug("linked to a peer", "peer", l.name())
	// The peer sends nothing here, so a read ends only when the connection does.
	watcher.Go(func() {
		_, err := conn.Read(make([]byte, 1))
		hangUp(err)
	})
	out := &l.out
	out.up.Store(true)
	defer out.up.Store(false)
	var buffer []byte
	for {
		select {
		case <-ctx.Done():
			return true, context.Cause(ctx)
		case <-out.ready:
		}
		buffer = out.swap(buffer)
		if _, err := conn.Write(buffer); err != nil {
			return true, err
		}
		measure(func(meter Meter) { meter.SentTo(l.peer.Load().ID, len(buffer)) })
	}
}
