package zab

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
)

// look nominates this member. That changes nobody's epoch.
func (z *zab) look(env engine.Env) {
	if z.role != looking {
		z.stepDown(env)
		z.nomination = cft.Canvass[epoch]{}
	}
	if z.MayCanvass(env) {
		z.role = looking
		env.SendEarly(nominate{z.acceptedEpoch, z.Log.Committed()}, z.Others...)
		z.onCurrentEpoch(env, z.Self, currentEpoch{z.acceptedEpoch})
	}
}

func (z *zab) onNominate(env engine.Env, from engine.ID, m nominate) {
	if z.Defends(env, from, m.accepted >= z.acceptedEpoch) || z.claimsEpoch() {
		env.Note(branchLeaderDefended)
	} else if z.CanLevel(m.commit) {
		env.SendEarly(currentEpoch{z.acceptedEpoch}, from)
	}
}

// stepDown gives up any claim to the accepted epoch, for good.
func (z *zab) stepDown(env engine.Env) {
	z.StepDown(env, z.role != follower)
	z.role, z.prospect = follower, nil
}

func (z *zab) Suspect(env engine.Env, peer engine.ID) {
	defer z.Timer.Arm(env)
	if z.Distrust(env, peer) {
		env.Note(branchLeaderSuspected)
	}
}

// Transfer need not wait for the successor to draw level: discovery sees to that.
func (z *zab) Transfer(env engine.Env, to engine.ID) {
	if z.role == leader && z.Lead.MaySucceed(env, to) {
		env.SendEarly(takeOver{z.acceptedEpoch}, to)
	}
}

// onTakeOver skips the nomination, which the leader's followers would refuse.
func (z *zab) onTakeOver(env engine.Env, m takeOver) {
	if m.epoch >= z.acceptedEpoch && z.Votes(z.Self) {
		env.Note(branchTransfer)
		z.proposeEpoch(env, m.epoch+1)
	}
}
