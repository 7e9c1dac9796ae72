package paxos

import (
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cft"
	"github.com/synod/synod/internal/wire"
)

// raisePromise makes b the promise, if it is higher, and gives up any lower ballot.
// The promise is the only state that the log keeps beside the votes.
func (p *paxos) raisePromise(env engine.Env, b ballot) {
	if b > p.promised {
		p.promised, p.pace = b, cft.Pace{}
		p.Log.Save(env, wire.AppendUint(nil, b))
		p.stepDown(env)
	}
}

func (p *paxos) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	if err := p.Resume(env, from, journal, func(in *wire.Reader) { p.promised = wire.ReadCounter[ballot](in) }); err != nil {
		return fmt.Errorf("paxos: %w", err)
	}
	// If there is a leader, its followers refuse the canvass and no harm is done.
	p.Timer.AwaitTurn(env, 0)
	if len(p.Everyone) == 1 {
		p.campaign(env)
	}
	p.Timer.Arm(env)
	return nil
}

func (p *paxos) Checkpointed(env engine.Env, c engine.Checkpoint) {
	defer p.Timer.Arm(env)
	if !p.Adopt(env, c) {
		return
	}
	switch p.role {
	case leader:
		p.stepDown(env) // those slots were chosen in a higher ballot
	case candidate:
		p.tryToLead(env)
	default:
		p.learn(env, p.notice)
	}
}
