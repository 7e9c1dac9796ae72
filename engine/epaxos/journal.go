package epaxos

import (
	"fmt"
	"iter"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// A record is the state of one instance, and supersedes its earlier ones:
//
//	id, joined, voted, phase, deps, initDeps, batch
//
// Only the first record to know the batch holds it.
func (p *epaxos) save(env engine.Env, in *instance) {
	head := appendID(make([]byte, 0, 48), in.id)
	head = append(wire.AppendUint(wire.AppendUint(head, in.joined), in.voted), byte(in.phase))
	head = appendOptional(appendOptional(head, in.deps), in.initDeps)
	var batch engine.Batch
	if !in.hasRecordedBatch {
		batch = in.batch
	}
	p.recorded(in, env.Append(head, batch), batch != nil)
}

// recorded takes account of an instance's newest record.
func (p *epaxos) recorded(in *instance, seq engine.Seq, holdsBatch bool) {
	p.lastRecord = seq
	if holdsBatch || in.batch == nil {
		in.seq, in.hasRecordedBatch = seq, holdsBatch
	}
	p.known[in.coordinator] = max(p.known[in.coordinator], in.number)
	if in.phase == committed {
		p.mentioned.add(in.deps)
	}
}

func (c codec) decodeRecord(b []byte) (state, error) {
	in := c.reader(b)
	s := state{id: in.id()}
	s.joined, s.voted, s.phase = in.ballot(), in.ballot(), phase(in.Byte())
	s.deps, s.initDeps, s.batch = in.optionalDeps(s.id), in.optionalDeps(s.id), in.Rest()
	in.Require(s.phase <= committed && s.voted <= s.joined)
	in.Require(s.phase != preAccepted || s.deps != nil && s.initDeps != nil)
	return s, in.End()
}

func (p *epaxos) Start(env engine.Env, from engine.Checkpoint, journal iter.Seq2[engine.Seq, []byte]) error {
	checkpoint, err := p.frontierOf(from)
	if err != nil {
		return err
	}
	p.jump(checkpoint)
	for seq, record := range journal {
		if err := p.replay(env, seq, record); err != nil {
			return fmt.Errorf("epaxos: journal record %d: %w", seq, err)
		}
	}
	for in := range p.instances() {
		if in.batch == nil && (in.deps != nil || in.initDeps != nil) {
			return fmt.Errorf("epaxos: %w", errNoBatch(in.id))
		}
	}
	p.release(env)
	p.survey(env)
	p.nextTick = env.Now()
	p.setAlarm(env)
	return nil
}

// replay executes as it goes, so that the whole journal is never in memory. An
// undecided record may lack its batch, if that was released once a Nop was committed.
func (p *epaxos) replay(env engine.Env, seq engine.Seq, record []byte) error {
	s, err := p.codec().decodeRecord(record)
	if p.lastRecord = seq; err != nil || p.done.executed.has(s.id) {
		return err
	}
	in, holdsBatch := p.instance(s.id), s.batch != nil
	if !holdsBatch && (s.phase != committed || s.deps != nil) {
		s.batch = in.batch
	}
	in.state = s
	p.recorded(in, seq, holdsBatch)
	if in.phase == committed {
		if in.deps != nil && in.batch == nil {
			return errNoBatch(in.id)
		}
		p.execute(env)
	}
	return nil
}

func errNoBatch(i id) error {
	return fmt.Errorf("the batch of instance %v is in neither the checkpoint nor the journal", i)
}
