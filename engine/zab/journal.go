package zab

import (
	"errors"
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// state is what the journal keeps beside the history: the accepted epoch, then the current one.
func (z *zab) state() []byte {
	return wire.AppendUint(wire.AppendUint(nil, z.acceptedEpoch), z.currentEpoch)
}

func (z *zab) readState(in *wire.Reader) {
	z.acceptedEpoch, z.currentEpoch = wire.ReadCounter[epoch](in), wire.ReadCounter[epoch](in)
	in.Require(z.currentEpoch <= z.acceptedEpoch)
}

// acceptEpoch leaves all earlier epochs. The history stays as it is.
func (z *zab) acceptEpoch(env engine.Env, e epoch, proposer engine.ID) {
	z.acceptedEpoch, z.inEpoch = e, inEpoch{proposer: proposer}
	z.Log.Save(env, z.state())
	z.stepDown(env)
}

func (z *zab) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	if err := z.Resume(env, from, journal, z.readState); err != nil {
		return fmt.Errorf("zab: %w", err)
	}
	if z.Log.HasHoles() {
		return errors.New("zab: the journal lacks a transaction before its last")
	}
	// If there is a leader, its followers refuse the nomination and no harm is done.
	z.Timer.AwaitTurn(env, 0)
	if len(z.Everyone) == 1 {
		z.look(env)
	}
	z.Timer.Arm(env)
	return nil
}

func (z *zab) Checkpointed(env engine.Env, c engine.Checkpoint) {
	defer z.Timer.Arm(env)
	if jumped := z.Adopt(env, c); jumped && (z.role == synchronising || z.role == leader) {
		z.stepDown(env) // its followers may hold other transactions there
	}
}
