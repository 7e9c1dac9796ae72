package zab

import (
	"cmp"
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
)

// Protocol returns Zab. Its engines are also an [engine.Reader] and an
// [engine.Transferrer].
func Protocol() engine.Protocol { return protocol{} }

type protocol struct{}

func (protocol) Name() string { return "zab" }

func (protocol) Model(total engine.Weight) engine.Model { return cft.Model(total) }

func (protocol) New(cfg engine.Config) (engine.Engine, engine.Decoder) {
	// A transaction keeps its zxid when a later leader takes it over.
	z := &zab{Member: cft.NewMember(cfg, cft.AgreedStamps), role: follower}
	z.proposer = engine.Nobody
	return z, cft.Decoder("zab", readMessage)
}

// An epoch has at most one leader that gets beyond discovery.
type epoch uint64

// A zxid names a transaction.
type zxid struct {
	epoch   epoch
	counter engine.Index
}

func (x zxid) String() string { return fmt.Sprintf("%d.%d", x.epoch, x.counter) }

func (x zxid) compare(y zxid) int {
	return cmp.Or(cmp.Compare(x.epoch, y.epoch), cmp.Compare(x.counter, y.counter))
}

type role string

const (
	follower      role = "follower"
	looking       role = "looking"
	discovering   role = "discovering"
	synchronising role = "synchronising"
	leader        role = "leader"
)

// zab is one member's engine. Its log is its history, and each transaction is
// stamped with the epoch that proposed it.
type zab struct {
	cft.Member
	acceptedEpoch epoch // journaled: it takes part in no earlier one
	currentEpoch  epoch // journaled: its history is a prefix of this epoch's leader's

	role       role
	nomination cft.Canvass[epoch]
	prospect   *prospect // nil unless the role is discovering or synchronising
	inEpoch
}

// inEpoch starts afresh with each accepted epoch.
type inEpoch struct {
	proposer engine.ID // whose new-epoch was accepted; a restart forgets it
	inbox    cft.Inbox
	transfer cft.Transfer
	pace     cft.Pace
	ackDue   bool
	ackTo    engine.ID
}

var (
	_ engine.Reader      = (*zab)(nil)
	_ engine.Transferrer = (*zab)(nil)
)

func (z *zab) Submit(env engine.Env, b engine.Batch) bool {
	defer z.Timer.Arm(env)
	if z.role != leader {
		return z.Forward(env, b)
	}
	return z.broadcast(env, b)
}

func (z *zab) Receive(env engine.Env, from engine.ID, m engine.Message) {
	defer z.Timer.Arm(env)
	switch m := m.(type) {
	case nominate:
		z.onNominate(env, from, m)
	case currentEpoch:
		z.onCurrentEpoch(env, from, m)
	case takeOver:
		z.onTakeOver(env, m)
	case laterEpoch:
		z.onLaterEpoch(env, m)
	case newEpoch:
		z.onNewEpoch(env, from, m)
	case ackEpoch:
		z.onAckEpoch(env, from, m)
	case getHistory:
		z.onGetHistory(env, from, m)
	case history:
		z.onHistory(env, from, m)
	case newLeader:
		z.onNewLeader(env, from, m)
	case getDiff:
		z.onGetDiff(env, from, m)
	case diff:
		z.onDiff(env, from, m)
	case ackLeader:
		z.onAckLeader(env, from, m)
	case commitLeader:
		z.onCommit(env, from, commit(m))
	case propose:
		z.onPropose(env, from, m)
	case ack:
		z.onAck(env, from, m)
	case commit:
		z.onCommit(env, from, m)
	case ping:
		z.onPing(env, from, m)
	case pong:
		if z.is(leader, m.epoch) {
			z.Lead.OnEcho(env, from, m.echo)
		}
	case cft.Forwarded:
		if z.role == leader {
			z.broadcast(env, m.Batch)
		}
	default:
		z.OnRead(env, from, m)
	}
}

func (z *zab) Wake(env engine.Env) {
	defer z.Timer.Arm(env)
	if z.Timer.Expired(env) {
		z.look(env)
	}
	if z.Timer.Ticked(env) {
		z.tick(env)
	}
	if z.role == leader {
		z.Lead.Flush(env)
	}
	z.sendAck(env)
	z.Timer.Flushed()
}

// tick repeats the present phase's message. That makes up for any that was lost,
// and keeps the followers patient.
func (z *zab) tick(env engine.Env) {
	switch z.role {
	case discovering:
		z.sendNewEpoch(env)
	case synchronising:
		z.sendNewLeader(env)
	case leader:
		if !z.Lead.Tick(env) {
			z.stepDown(env)
		}
	}
}

func (z *zab) Status() engine.Status { return z.Report(string(z.role), uint64(z.acceptedEpoch)) }

// is reports whether this member has a role in epoch e.
func (z *zab) is(r role, e epoch) bool { return z.role == r && e == z.acceptedEpoch }

// claimsEpoch reports whether this member leads the accepted epoch, or is trying to.
func (z *zab) claimsEpoch() bool { return z.role != follower && z.role != looking }

// synchronised reports whether the history is of the accepted epoch.
func (z *zab) synchronised() bool { return z.currentEpoch == z.acceptedEpoch }

func (z *zab) lastZxid() zxid { return zxid{epoch(z.Log.LastStamp()), z.Log.Last()} }
