// Package membership says who belongs to a cluster, and how that changes.
//
// A cluster lives through epochs, each with one fixed [Config] and an engine of
// its own. A [Change] is ordered like any command, and the commit that holds it
// is the epoch's last. A quorum of the old members then signs a [Certificate]
// for the next Config. The certificates form a [Chain] from the cluster file,
// which anyone can check with no help from a member.
//
// Two memberships are thus never in force at once, so their quorums need not meet.
package membership

import (
	"crypto/ed25519"
	"crypto/sha256"
	"slices"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// maxTextBytes bounds a name or an address.
const maxTextBytes = 300

// A Member is one member's entry in an epoch.
type Member struct {
	ID   machine.MemberID
	Name string
	// Peer and Client are HOST:PORT. A founder's are empty until a change sets
	// them, since each copy of the cluster file may give its own.
	Peer, Client string
	// Key is empty for a newcomer that has yet to show one.
	Key ed25519.PublicKey
	// Ticket is the public half of an invitation. It lets its holder set Key, once.
	Ticket ed25519.PublicKey
	// Weight is zero for a learner.
	Weight engine.Weight
	// Promised is the weight that a learner takes by itself once it has caught up.
	Promised engine.Weight
	// Replaces is the member that leaves when this learner gets its vote.
	Replaces machine.MemberID
}

// A Config is the membership of one epoch. It is never changed.
type Config struct {
	// Cluster is the digest of the cluster file.
	Cluster [sha256.Size]byte
	Epoch   machine.Epoch
	Engine  string
	// Byzantine, Lying and Down are from the engine's model, so that a reader
	// needs no engine to count a quorum.
	Byzantine   bool
	Lying, Down engine.Weight
	// Operator is the key that signs changes under a Byzantine engine. It may be empty.
	Operator ed25519.PublicKey
	// Members is indexed by engine.ID.
	Members []Member
}

// Genesis returns the Config of a cluster's first epoch.
func Genesis(cluster [sha256.Size]byte, p engine.Protocol, operator ed25519.PublicKey, members []Member) *Config {
	c := &Config{Cluster: cluster, Epoch: 1, Operator: operator, Members: members}
	c.adopt(p)
	return c
}

func (c *Config) adopt(p engine.Protocol) {
	model := p.Model(c.Weights().Total())
	c.Engine, c.Byzantine, c.Lying, c.Down = p.Name(), model.Byzantine, model.Lying, model.Down
}

// Find returns a member's place, or engine.Nobody.
func (c *Config) Find(id machine.MemberID) engine.ID {
	return engine.ID(slices.IndexFunc(c.Members, func(m Member) bool { return m.ID == id }))
}

// Member returns a member's entry, if it has one.
func (c *Config) Member(id machine.MemberID) (Member, bool) {
	if i := c.Find(id); i != engine.Nobody {
		return c.Members[i], true
	}
	return Member{}, false
}

// Weights lists the members' weights.
func (c *Config) Weights() engine.Weights {
	weights := make(engine.Weights, len(c.Members))
	for i, m := range c.Members {
		weights[i] = m.Weight
	}
	return weights
}

// Weigh adds up the weight of the members that count.
func (c *Config) Weigh(counts func(machine.MemberID) bool) (weight engine.Weight) {
	for _, m := range c.Members {
		if counts(m.ID) {
			weight += m.Weight
		}
	}
	return weight
}

// Quorum is the weight that must be up for the cluster to commit.
func (c *Config) Quorum() engine.Weight { return c.Weights().Total() - c.Down }

// Roster is the Config as a state machine sees it.
func (c *Config) Roster() *machine.Roster {
	roster := &machine.Roster{Epoch: c.Epoch, Weights: c.Weights(), Lying: c.Lying}
	for _, m := range c.Members {
		roster.Members = append(roster.Members, m.ID)
	}
	return roster
}

// Append appends the Config's one encoding to b.
func (c *Config) Append(b []byte) []byte {
	b = wire.AppendBytes(wire.AppendUint(append(b, c.Cluster[:]...), c.Epoch), c.Engine)
	b = wire.AppendUint(wire.AppendUint(wire.AppendBool(b, c.Byzantine), c.Lying), c.Down)
	b = wire.AppendCount(wire.AppendBytes(b, c.Operator), len(c.Members))
	for _, m := range c.Members {
		b = m.append(b)
	}
	return b
}

// ReadConfig decodes a Config.
func ReadConfig(r *wire.Reader) *Config {
	c := &Config{}
	r.Fill(c.Cluster[:])
	c.Epoch, c.Engine = machine.Epoch(r.Uint()), readText(r)
	c.Byzantine, c.Lying, c.Down = r.Bool(), engine.Weight(r.Uint()), engine.Weight(r.Uint())
	c.Operator = readKey(r)
	count := r.Count()
	for range min(count, engine.MaxMembers) {
		c.Members = append(c.Members, readMember(r))
	}
	if count > engine.MaxMembers || c.Epoch == 0 || c.Down >= c.Weights().Total() {
		r.Fail()
	}
	return c
}

func (m Member) append(b []byte) []byte {
	b = wire.AppendBytes(wire.AppendBytes(wire.AppendBytes(wire.AppendUint(b, m.ID), m.Name), m.Peer), m.Client)
	b = wire.AppendBytes(wire.AppendBytes(b, m.Key), m.Ticket)
	return wire.AppendUint(wire.AppendUint(wire.AppendUint(b, m.Weight), m.Promised), m.Replaces)
}

func readMember(r *wire.Reader) Member {
	m := Member{
		ID: machine.MemberID(r.Uint()), Name: readText(r), Peer: readText(r), Client: readText(r), Key: readKey(r), Ticket: readKey(r),
		Weight: engine.Weight(r.Uint()), Promised: engine.Weight(r.Uint()), Replaces: machine.MemberID(r.Uint()),
	}
	if m.Weight > MaxWeight || m.Promised > MaxWeight {
		r.Fail()
	}
	return m
}

// MaxWeight is the most that one member can weigh.
const MaxWeight = 1 << 32

func readText(r *wire.Reader) string {
	text := r.Bytes()
	if len(text) > maxTextBytes {
		r.Fail()
	}
	return string(text)
}

func readKey(r *wire.Reader) ed25519.PublicKey {
	key := r.Bytes()
	if len(key) != 0 && len(key) != ed25519.PublicKeySize {
		r.Fail()
	}
	return slices.Clone(key)
}
