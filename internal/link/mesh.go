// Package link carries messages between members, over mutual TLS 1.3 pinned to
// their Ed25519 keys.
//
// Each member dials every other, and sends only on the connections that it
// dialled. After the TLS handshake both ends send a greeting,
//
//	"SYNODLNK" | format u32 | the cluster file's digest | epoch u64
//
// and then each message follows its length, a little-endian u32. A link loses
// what it cannot deliver: senders retry.
//
// A member that was away for long may know none of those who now dial it. So a
// stranger that claims a later epoch of the same cluster may send one small
// message, the certificates that prove it, before it is cut off.
package link

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/machine"
)

const (
	// maxMessageBytes is the size of the largest message.
	maxMessageBytes = 32 << 20
	lengthBytes     = 4
)

var severed atomic.Bool

// Sever makes this process lose every message to and from its peers, in silence, or ends that. It is for synod dev.
func Sever(on bool) { severed.Store(on) }

// A Handler is told what arrives. Each peer's calls come one at a time.
type Handler interface {
	// Deliver passes on the messages that were at hand, each to keep. An error
	// ends the connection. A stranger's introduction is from 0.
	Deliver(from machine.MemberID, messages [][]byte) error
	// Broken says that the peer's connection has ended.
	Broken(peer machine.MemberID)
	// Introduction returns the message that tells a peer in an earlier epoch of the later ones.
	Introduction(theirs machine.Epoch) []byte
}

// A Mesh is one member's links to all the others.
type Mesh struct {
	folder      *cluster.Folder
	certificate tls.Certificate
	greeting    []byte
	log         *slog.Logger

	links atomic.Pointer[links]
	// changed wakes Run when there may be a peer to dial.
	changed chan struct{}
}

// links is never changed.
type links struct {
	chain *membership.Chain
	byID  map[machine.MemberID]*link
}

// A link is the pair of connections with one peer.
type link struct {
	peer atomic.Pointer[peer]
	out  outbound
	in   inbound
}

type peer struct {
	membership.Member
	// former says that it has left. It is dialled only when there is something to tell it.
	former bool
}

// New prepares the links to the members of a chain. What is sent before Run waits for it.
func New(folder *cluster.Folder, chain *membership.Chain, log *slog.Logger) (*Mesh, error) {
	certificate, err := selfSigned(folder.Key)
	if err != nil {
		return nil, err
	}
	m := &Mesh{folder: folder, certificate: certificate, greeting: greeting(folder.Cluster), log: log, changed: make(chan struct{}, 1)}
	m.links.Store(&links{})
	m.Follow(chain)
	return m, nil
}

// Follow links to the members of a chain, if it is a new one. Calls must not overlap.
func (m *Mesh) Follow(chain *membership.Chain) {
	old := m.links.Load()
	if old.chain == chain {
		return
	}
	next := &links{chain: chain, byID: map[machine.MemberID]*link{}}
	for _, member := range chain.Everyone() {
		if member.ID == m.folder.Member().ID || len(member.Key) == 0 {
			continue
		}
		l := old.byID[member.ID]
		if l == nil {
			l = &link{out: outbound{ready: make(chan struct{}, 1), redial: make(chan struct{}, 1)}}
		}
		l.peer.Store(&peer{Member: m.folder.Cluster.Locate(member), former: chain.Latest().Find(member.ID) == engine.Nobody})
		next.byID[member.ID] = l
	}
	m.links.Store(next)
	signal(m.changed)
}

// Run keeps the links up until ctx ends. It closes the listener.
func (m *Mesh) Run(ctx context.Context, listener net.Listener, h Handler) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { m.acceptForever(ctx, listener, h) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.changed:
		}
		for _, l := range m.links.Load().byID {
			if l.wanted() && !l.out.dialling.Swap(true) {
				wg.Go(func() {
					m.dialWhileWanted(ctx, l, h)
					l.out.dialling.Store(false)
					signal(m.changed) // a message may have come meanwhile
				})
			}
		}
	}
}

func (l *link) wanted() bool { return !l.peer.Load().former || len(l.out.ready) > 0 }

func (l *link) name() string { return l.peer.Load().Name }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
