package story

import (
	"bytes"
	"slices"
	"testing"

	"github.com/synod/synod/engine"
)

// Fuzz gives one member of four any bytes, as messages that all bear good signatures, and
// then as its journal. It begins from what a busy cluster really sends and stores. The
// member must not panic, and whatever it decodes must encode as the same bytes.
func Fuzz(f *testing.F, p engine.Protocol) {
	cfg := engine.Config{Weights: engine.Weights{1, 1, 1, 1}, MessageBytes: 1024, RetainBytes: 1 << 20}
	c, heard := newCluster(f, p, cfg, 1), map[byte][][]byte{}
	c.overhear = func(p packet) {
		if kind := p.wire[0]; len(heard[kind]) < 6 {
			heard[kind] = append(heard[kind], p.wire)
		}
	}
	c.run(timeout, everyone, never)
	c.isolate(c.members[3:])
	c.members[1].engine.Submit(c.members[1], engine.Batch("x"))
	c.run(timeout, everyone, never)
	c.heal()
	c.run(3*timeout, everyone, never)
	for kind := range 256 {
		if messages := heard[byte(kind)]; messages != nil {
			f.Add(Join(messages...))
		}
	}
	f.Add(Join(c.members[0].records[:min(24, len(c.members[0].records))]...))

	f.Fuzz(func(t *testing.T, input []byte) {
		cfg := c.members[0].config()
		cfg.Keys = Credulous{Keys(0, len(cfg.Weights))}
		e, decode := p.New(cfg)
		env := &Lonely{Time: c.members[0].now}
		if err := e.Start(env, engine.Checkpoint{}, Numbered(nil)); err != nil {
			t.Fatal(err)
		}
		for _, wire := range Split(input) {
			for from := range engine.ID(3) {
				if m, err := decode(from+1, wire); err == nil && env.Halted == nil {
					if !bytes.Equal(m.Append(nil), wire) {
						t.Fatalf("%q does not encode as it came", m)
					}
					e.Receive(env, from+1, m)
					e.Wake(env)
				}
			}
		}
		for i, records := range [][][]byte{slices.Clone(env.Records), Split(input)} {
			e, _ = p.New(cfg)
			if err := e.Start(env, engine.Checkpoint{}, Numbered(records)); err != nil && i == 0 {
				t.Fatalf("it cannot read its own journal: %v", err)
			}
		}
	})
}

// Credulous keys let a fuzzer past the signatures of four members.
type Credulous struct{ engine.Keys }

// Verify implements [engine.Keys].
func (Credulous) Verify(signer engine.ID, _ engine.Claim, _ engine.Signature) bool {
	return 0 <= signer && signer < 4
}
