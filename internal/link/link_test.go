package link

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/synod/synod/engine/raft"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFolders makes a cluster whose members already listen.
func newFolders(t *testing.T, n int) (folders []*cluster.Folder, listeners []net.Listener) {
	c := &cluster.Cluster{ID: 1}
	for range n {
		public, secret, err := ed25519.GenerateKey(nil)
		check(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		t.Cleanup(func() { listener.Close() })
		c.Members = append(c.Members, cluster.Member{Peer: listener.Addr().String(), Key: public, Weight: 1})
		folders, listeners = append(folders, &cluster.Folder{Cluster: c, Key: secret}), append(listeners, listener)
	}
	return folders, listeners
}

func newMesh(t *testing.T, folder *cluster.Folder) *Mesh {
	m, err := New(folder, membership.NewChain(folder.Cluster.Genesis(raft.Protocol())), slog.New(slog.DiscardHandler))
	check(t, err)
	return m
}

func (m *Mesh) linkTo(f *cluster.Folder) *link { return m.links.Load().byID[f.Member().ID] }

type delivery struct {
	from    machine.MemberID
	message []byte
}

type mailbox struct {
	delivered chan delivery
	broken    chan machine.MemberID
}

func (b mailbox) Deliver(from machine.MemberID, messages [][]byte) error {
	for _, message := range messages {
		select {
		case b.delivered <- delivery{from, message}:
		default:
		}
	}
	return nil
}

func (b mailbox) Broken(peer machine.MemberID) { b.broken <- peer }

func (mailbox) Introduction(machine.Epoch) []byte { return []byte("introduction") }

func run(t *testing.T, m *Mesh, listener net.Listener) (box mailbox, stop func()) {
	box = mailbox{make(chan delivery, 16), make(chan machine.MemberID, 16)}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.Run(ctx, listener, box)
	}()
	t.Cleanup(func() { <-done })
	return box, cancel
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return v
}

func TestMessagesArriveInOrderAndAnEndIsNoticed(t *testing.T) {
	folders, listeners := newFolders(t, 2)
	sender := newMesh(t, folders[1])
	messages := [][]byte{[]byte("first"), {}, bytes.Repeat([]byte("large"), 1<<18), []byte("last")}
	for _, message := range messages {
		sender.Send(folders[0].Member().ID, message)
	}
	box, _ := run(t, newMesh(t, folders[0]), listeners[0])
	_, stopSender := run(t, sender, listeners[1])
	for i, want := range messages {
		if got := receive(t, box.delivered); got.from != folders[1].Member().ID || !bytes.Equal(got.message, want) {
			t.Fatalf("message %d came from %d with %d bytes", i, got.from, len(got.message))
		}
	}
	stopSender()
	if peer := receive(t, box.broken); peer != folders[1].Member().ID {
		t.Fatalf("the link to %d broke", peer)
	}
}

// meet lets dial connect to a member, and returns how that member's handshake ended.
func meet(t *testing.T, folder *cluster.Folder, listener net.Listener, dial func(net.Conn)) error {
	outgoing, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	incoming, err := listener.Accept()
	check(t, err)
	dialled := make(chan struct{})
	go func() {
		defer close(dialled)
		defer outgoing.Close()
		dial(outgoing)
	}()
	_, err = newMesh(t, folder).handshake(t.Context(), incoming, nil)
	incoming.Close()
	<-dialled
	return err
}

func TestHandshakeAdmitsOnlyMembers(t *testing.T) {
	folders, listeners := newFolders(t, 3)
	_, strangeKey, err := ed25519.GenerateKey(nil)
	check(t, err)
	edited := *folders[1].Cluster
	edited.Engine = "another"
	for name, c := range map[string]struct {
		caller cluster.Folder
		want   error
	}{
		"a member":             {*folders[1], nil},
		"an unlisted key":      {cluster.Folder{Cluster: folders[1].Cluster, Key: strangeKey}, errStranger},
		"the member's own key": {cluster.Folder{Cluster: folders[1].Cluster, Key: folders[0].Key}, errStranger},
		"another cluster file": {cluster.Folder{Cluster: &edited, Key: folders[1].Key}, errOtherCluster},
	} {
		caller := newMesh(t, &cluster.Folder{Cluster: c.caller.Cluster, Key: folders[1].Key})
		caller.certificate, err = selfSigned(c.caller.Key)
		check(t, err)
		err := meet(t, folders[0], listeners[0], func(conn net.Conn) { _, _ = caller.handshake(t.Context(), conn, caller.linkTo(folders[0])) })
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestStrangerOfALaterEpochMayIntroduceItself(t *testing.T) {
	folders, listeners := newFolders(t, 1)
	box, _ := run(t, newMesh(t, folders[0]), listeners[0])

	public, secret, err := ed25519.GenerateKey(nil)
	check(t, err)
	genesis := folders[0].Cluster.Genesis(raft.Protocol())
	next, err := genesis.Next(membership.Change{Epoch: 1, Kind: membership.Add, Member: membership.Member{Key: public}}, 0, membership.Protocols{raft.Protocol()})
	check(t, err)
	proof := membership.Certificate{Closing: membership.Closing{Next: next}}
	proof.Votes = []membership.Vote{{Signature: membership.Ed25519(folders[0].Key)(genesis).Sign(proof.Claim())}}
	chain, err := membership.NewChain(genesis).Extend([]membership.Certificate{proof}, membership.Ed25519(nil))
	check(t, err)
	newcomer, err := New(&cluster.Folder{Cluster: folders[0].Cluster, Key: secret, Chain: chain}, chain, slog.New(slog.DiscardHandler))
	check(t, err)
	newcomer.Send(folders[0].Member().ID, []byte("not for strangers"))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	run(t, newcomer, listener)
	for range 2 {
		if got := receive(t, box.delivered); got.from != 0 || string(got.message) != "introduction" {
			t.Fatalf("%q came from %v", got.message, got.from)
		}
	}
}

func TestAFormerMemberIsDialledOnlyWhileThereIsSomethingToTellIt(t *testing.T) {
	folders, listeners := newFolders(t, 2)
	m := newMesh(t, folders[0])
	l := m.linkTo(folders[1])
	l.peer.Store(&peer{Member: l.peer.Load().Member, former: true})
	run(t, m, listeners[0])
	box, stop := run(t, newMesh(t, folders[1]), listeners[1])
	m.Send(folders[1].Member().ID, []byte("you have left"))
	receive(t, box.delivered)
	stop()
	for deadline := time.Now().Add(time.Minute); l.out.dialling.Load(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("its goroutine lives on")
		}
	}
}

func TestDiallerRefusesTheWrongMember(t *testing.T) {
	folders, listeners := newFolders(t, 3)
	caller := newMesh(t, folders[1])
	var err error
	_ = meet(t, folders[0], listeners[0], func(conn net.Conn) { _, err = caller.handshake(t.Context(), conn, caller.linkTo(folders[2])) })
	if !errors.Is(err, errStranger) {
		t.Fatalf("got %v", err)
	}
}

func TestHandshakeNeedsTLS13AndTheSecretKey(t *testing.T) {
	folders, listeners := newFolders(t, 3)
	genuine := newMesh(t, folders[1])
	copied := tls.Certificate{Certificate: genuine.certificate.Certificate, PrivateKey: folders[2].Key}
	for name, c := range map[string]struct {
		config   *tls.Config
		admitted bool
	}{
		"the real thing":       {&tls.Config{Certificates: []tls.Certificate{genuine.certificate}}, true},
		"TLS 1.2":              {&tls.Config{Certificates: []tls.Certificate{genuine.certificate}, MaxVersion: tls.VersionTLS12}, false},
		"no certificate":       {&tls.Config{}, false},
		"a copied certificate": {&tls.Config{Certificates: []tls.Certificate{copied}}, false},
	} {
		c.config.InsecureSkipVerify = true
		err := meet(t, folders[0], listeners[0], func(conn net.Conn) {
			_ = genuine.exchangeGreetings(&meeting{conn: tls.Client(conn, c.config), link: genuine.linkTo(folders[0]), ours: 1})
		})
		if (err == nil) != c.admitted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestQueueForAnAbsentPeerIsBounded(t *testing.T) {
	folders, _ := newFolders(t, 2)
	m, message := newMesh(t, folders[0]), make([]byte, 8<<20)
	for range 2 * maxQueuedBytes / len(message) {
		m.Send(folders[1].Member().ID, message)
	}
	if queued := len(m.linkTo(folders[1]).out.queued); queued > maxQueuedBytes+len(message) {
		t.Fatalf("%d bytes are queued", queued)
	}
}

func FuzzReadMessages(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00a\x00\x00\x00\x00\x02\x00\x00\x00b"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		err := readMessages(bytes.NewReader(stream), func(messages [][]byte) error {
			for _, message := range messages {
				again = append(binary.LittleEndian.AppendUint32(again, uint32(len(message))), message...)
			}
			return nil
		})
		expected := []error{io.EOF, io.ErrUnexpectedEOF, wire.ErrMalformed}
		if !bytes.HasPrefix(stream, again) || !slices.ContainsFunc(expected, func(e error) bool { return errors.Is(err, e) }) {
			t.Fatalf("read %x of %x, then %v", again, stream, err)
		}
	})
}
