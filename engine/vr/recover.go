package vr

import (
	"errors"
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// state is what the journal keeps beside the log: the view, then the last normal view.
func (v *vr) state() []byte { return wire.AppendUint(wire.AppendUint(nil, v.view), v.lastNormal) }

func (v *vr) readState(in *wire.Reader) {
	v.view, v.lastNormal = wire.ReadCounter[view](in), wire.ReadCounter[view](in)
	in.Require(v.lastNormal <= v.view)
}

// enter leaves the present view for a later one. The log stays as it is.
func (v *vr) enter(env engine.Env, w view) {
	v.view, v.inView = w, inView{}
	v.Log.Save(env, v.state())
	v.LoseLeader(env)
}

func (v *vr) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	if err := v.Resume(env, from, journal, v.readState); err != nil {
		return fmt.Errorf("vr: %w", err)
	}
	if v.Log.HasHoles() {
		return errors.New("vr: the journal lacks an operation before its last")
	}
	// A primary may have lost operations that it had sent, and would give their
	// numbers to others.
	if v.view == 0 || v.primary() == v.Self {
		v.giveUp(env)
	} else {
		v.awaitPrimary(env)
	}
	v.Timer.Arm(env)
	return nil
}

func (v *vr) Checkpointed(env engine.Env, c engine.Checkpoint) {
	defer v.Timer.Arm(env)
	if jumped := v.Adopt(env, c); jumped && v.Lead != nil {
		v.giveUp(env) // a later view has committed those operations
	}
}
