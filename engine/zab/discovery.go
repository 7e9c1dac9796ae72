package zab

import (
	"cmp"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/quorum"
)

// prospect is what a prospective leader has been told.
type prospect struct {
	accepted quorum.Set // who has accepted the epoch from this member
	best     ackEpoch
	source   engine.ID // who sent the best
	decided  bool      // a majority has accepted, so that history will be the epoch's

	synchronised quorum.Set // who holds it
}

// onCurrentEpoch proposes an epoch above those of a majority.
func (z *zab) onCurrentEpoch(env engine.Env, from engine.ID, m currentEpoch) {
	if z.role != looking {
		return
	}
	if highest, carried := z.nomination.Add(env, z.Group, from, m.accepted); carried {
		z.proposeEpoch(env, max(highest, z.acceptedEpoch)+1)
	}
}

func (z *zab) proposeEpoch(env engine.Env, e epoch) {
	z.acceptEpoch(env, e, z.Self)
	z.role, z.prospect = discovering, &prospect{}
	z.Timer.Attempt(env)
	z.Timer.StartTicking(env)
	z.sendNewEpoch(env)
}

// sendNewEpoch is not early: after a crash the member could propose the epoch
// again, and give its zxids to other transactions.
func (z *zab) sendNewEpoch(env engine.Env) {
	env.Send(newEpoch{z.acceptedEpoch}, z.Voters...)
	if p := z.prospect; p.decided {
		z.requestHistory(env)
	}
}

// honours reports whether e is the accepted epoch or a later one, and tells the
// sender if not.
func (z *zab) honours(env engine.Env, from engine.ID, e epoch) bool {
	if e < z.acceptedEpoch && from != z.Self {
		env.Note(branchStaleEpoch)
		env.SendEarly(laterEpoch{z.acceptedEpoch}, from)
	}
	return e >= z.acceptedEpoch
}

func (z *zab) onLaterEpoch(env engine.Env, m laterEpoch) {
	if m.epoch > z.acceptedEpoch && z.claimsEpoch() {
		z.acceptEpoch(env, m.epoch, engine.Nobody)
	}
}

func (z *zab) onNewEpoch(env engine.Env, from engine.ID, m newEpoch) {
	if !z.honours(env, from, m.epoch) {
		return
	}
	if m.epoch > z.acceptedEpoch {
		z.acceptEpoch(env, m.epoch, from)
	}
	// Were one member counted by two proposers, both could lead the epoch.
	if from != z.proposer {
		env.SendEarly(ackEpoch{epoch: m.epoch, counts: false}, from)
		return
	}
	if from != z.Self && z.Leader == engine.Nobody {
		z.stepDown(env)
		z.Timer.Trust(env, from)
	}
	env.Send(ackEpoch{m.epoch, true, z.currentEpoch, z.lastZxid(), z.Log.Tail(0)}, from)
}

func (z *zab) onAckEpoch(env engine.Env, from engine.ID, m ackEpoch) {
	p := z.prospect
	if !z.is(discovering, m.epoch) || p.decided {
		return
	}
	if !m.counts {
		env.Note(branchEpochContested)
		z.Timer.Hurry(env)
		return
	}
	if order := m.compare(p.best); p.accepted == 0 || order > 0 || order == 0 && from == z.Self {
		p.best, p.source = m, from
	}
	p.accepted.Add(from)
	if p.decided = z.IsMajority(p.accepted); !p.decided {
		return
	}
	z.Timer.Extend(env)
	if p.source == z.Self {
		z.currentEpoch = z.acceptedEpoch
		z.Log.Save(env, z.state())
		z.beginSynchronisation(env)
	} else {
		env.Note(branchHistoryAdopted)
		z.adoptHistory(env, p.best.history)
	}
}

// compare ranks histories by current epoch, and only then by last zxid. A history
// of an earlier epoch may end with a transaction that a later leader passed over.
func (m ackEpoch) compare(other ackEpoch) int {
	return cmp.Or(cmp.Compare(m.current, other.current), m.last.compare(other.last))
}

// adoptHistory gives a prospective leader a piece of the history that it chose.
func (z *zab) adoptHistory(env engine.Env, h cft.Piece) {
	had := z.transfer.Have(z.Log)
	if z.install(env, h) {
		z.beginSynchronisation(env)
		return
	}
	if z.transfer.Have(z.Log) > had {
		z.Timer.Extend(env)
	}
	z.requestHistory(env)
}

func (z *zab) requestHistory(env engine.Env) {
	if after := z.transfer.Have(z.Log); z.pace.Allows(env, z.Group, after) {
		env.Send(getHistory{z.acceptedEpoch, after}, z.prospect.source)
	}
}

// onGetHistory answers while the history is still the one that was reported.
func (z *zab) onGetHistory(env engine.Env, from engine.ID, m getHistory) {
	if m.epoch == z.acceptedEpoch && !z.synchronised() {
		z.Log.Serve(env, from, m.after, z.Log.Last(), func(h cft.Piece) engine.Message { return history{m.epoch, h} })
	}
}

func (z *zab) onHistory(env engine.Env, from engine.ID, m history) {
	if z.is(discovering, m.epoch) && z.prospect.decided && from == z.prospect.source {
		z.adoptHistory(env, m.piece)
	}
}
