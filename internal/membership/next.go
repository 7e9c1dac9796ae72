package membership

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/machine"
)

// Reasons to refuse a change.
var (
	ErrStale      = errors.New("the membership has changed meanwhile; look at it again")
	ErrNoOperator = errors.New("under a Byzantine engine a change needs the signature of the operator's key")
	ErrNoMember   = errors.New("there is no such member")
	ErrTaken      = errors.New("another member has that already")
	ErrNotLearner = errors.New("the member already votes")
	ErrNoTicket   = errors.New("the member was invited, and only the holder of its invitation can become it")
	ErrTooFew     = errors.New("too few members would vote")
)

// ErrUnknownEngine is no verdict on a change. Another build may know the engine,
// so a member that meets it in a commit has to stop.
var ErrUnknownEngine = errors.New("this program does not include the engine")

// Protocols are the engines that a program includes.
type Protocols []engine.Protocol

// Named finds a protocol.
func (ps Protocols) Named(name string) (engine.Protocol, error) {
	if i := slices.IndexFunc(ps, func(p engine.Protocol) bool { return p.Name() == name }); i >= 0 {
		return ps[i], nil
	}
	return nil, fmt.Errorf("%w %q", ErrUnknownEngine, name)
}

// Next returns the Config that follows from a change, proposed at origin. All
// members come to the same result.
func (c *Config) Next(ch Change, origin machine.MemberID, protocols Protocols) (*Config, error) {
	if ch.Epoch != c.Epoch {
		return nil, ErrStale
	}
	// The operator's consent comes first, or a liar could stop everyone by naming an unknown engine.
	authorised := c.authorises(ch, origin)
	if c.Byzantine && !authorised {
		return nil, ErrNoOperator
	}
	if m, _ := c.Member(ch.Member.ID); ch.Kind == Describe && len(ch.Member.Key) > 0 && len(m.Ticket) > 0 && !authorised {
		return nil, ErrNoTicket
	}
	next := *c
	next.Epoch, next.Members = c.Epoch+1, slices.Clone(c.Members)
	if err := next.edit(ch); err != nil {
		return nil, err
	}
	p, err := protocols.Named(next.Engine)
	if err != nil {
		return nil, err
	}
	if err := next.suits(p); err != nil {
		return nil, err
	}
	// A switch made without the key would leave a cluster that nobody can change.
	if next.adopt(p); next.Byzantine && len(c.Operator) == 0 {
		return nil, fmt.Errorf("%w, and this cluster was founded without one; restore a backup of it into one that synod init would make", ErrNoOperator)
	}
	if next.Byzantine && !authorised {
		return nil, ErrNoOperator
	}
	return &next, nil
}

func (c *Config) authorises(ch Change, origin machine.MemberID) bool {
	// The operator agreed to this when it added the learner.
	if m, _ := c.Member(origin); ch.Kind == Promote && ch.Member.ID == origin && m.Promised > 0 {
		return true
	}
	// And to this: a newcomer shows the key that it has drawn, and changes nothing else.
	as := ch.Member
	if m, _ := c.Member(as.ID); ch.Kind == Describe && len(m.Key) == 0 && len(as.Key) > 0 && as.Name+as.Peer+as.Client == "" && ch.SignedBy(c.Cluster, m.Ticket) {
		return true
	}
	return ch.SignedBy(c.Cluster, c.Operator)
}

func (c *Config) edit(ch Change) error {
	switch ch.Kind {
	case Add:
		return c.add(ch)
	case Switch:
		if ch.Engine == c.Engine {
			return fmt.Errorf("the cluster already runs %s", c.Engine)
		}
		c.Engine = ch.Engine
		return nil
	}
	i := c.Find(ch.Member.ID)
	if i == engine.Nobody {
		return fmt.Errorf("%w: %v", ErrNoMember, ch.Member.ID)
	}
	switch ch.Kind {
	case Remove:
		c.remove(ch.Member.ID)
		return nil
	case Promote:
		return c.promote(&c.Members[i])
	default:
		return c.describe(&c.Members[i], ch.Member)
	}
}

func (c *Config) add(ch Change) error {
	m := ch.Member
	// The ID covers the epoch, so none is ever used again.
	sum := sha256.Sum256(ch.signed(c.Cluster))
	m.ID, m.Weight = machine.MemberID(max(binary.BigEndian.Uint64(sum[:]), 1)), 0
	switch {
	case len(c.Members) == engine.MaxMembers:
		return fmt.Errorf("a cluster has at most %d members", engine.MaxMembers)
	case c.Find(m.ID) != engine.Nobody:
		return fmt.Errorf("the ID %v: %w", m.ID, ErrTaken)
	case m.Replaces != 0 && c.Find(m.Replaces) == engine.Nobody:
		return fmt.Errorf("%w: %v", ErrNoMember, m.Replaces)
	}
	c.Members = append(c.Members, m)
	return c.distinct(m)
}

// distinct checks a member against the others. A successor may share its predecessor's name.
func (c *Config) distinct(m Member) error {
	for _, other := range c.Members {
		switch {
		case other.ID == m.ID:
		case len(m.Key) > 0 && m.Key.Equal(other.Key):
			return fmt.Errorf("the key: %w", ErrTaken)
		case m.Replaces != 0 && m.Replaces == other.Replaces:
			return fmt.Errorf("member %v is already being replaced by %v; remove that one first", m.Replaces, other.ID)
		case m.Name != "" && strings.EqualFold(m.Name, other.Name) && m.Replaces != other.ID && other.Replaces != m.ID:
			return fmt.Errorf("the name %q: %w", m.Name, ErrTaken)
		}
	}
	return nil
}

func (c *Config) remove(id machine.MemberID) {
	c.Members = slices.DeleteFunc(c.Members, func(m Member) bool { return m.ID == id })
	for i := range c.Members {
		if c.Members[i].Replaces == id {
			c.Members[i].Replaces = 0
		}
	}
}

func (c *Config) promote(m *Member) error {
	switch {
	case m.Weight > 0:
		return ErrNotLearner
	case len(m.Key) == 0:
		return ErrNotReady
	}
	m.Weight, m.Promised = max(m.Promised, 1), 0
	if m.Replaces != 0 {
		c.remove(m.Replaces)
	}
	return nil
}

// ErrNotReady refuses a vote to a learner that could not use it.
var ErrNotReady = errors.New("the learner has not caught up")

func (c *Config) describe(m *Member, as Member) error {
	if len(m.Key) == 0 {
		m.Key = as.Key
	}
	if len(as.Key) > 0 && !as.Key.Equal(m.Key) {
		return fmt.Errorf("member %v has run under another key, and may have made promises; replace it", m.ID)
	}
	m.Name, m.Peer, m.Client = cmp.Or(as.Name, m.Name), cmp.Or(as.Peer, m.Peer), cmp.Or(as.Client, m.Client)
	return c.distinct(*m)
}

func (c *Config) suits(p engine.Protocol) error {
	voters := 0
	var eventual engine.Weights
	for _, m := range c.Members {
		if m.Weight > 0 {
			voters++
		}
		eventual = append(eventual, max(m.Weight, m.Promised))
	}
	if voters == 0 {
		return fmt.Errorf("%w: the last voter cannot leave", ErrTooFew)
	}
	if least := p.Model(c.Weights().Total()).MinMembers; voters < least {
		return fmt.Errorf("%w: %s needs %d to tolerate a fault, and there would be %d; add a member first", ErrTooFew, p.Name(), least, voters)
	}
	if !quorum.Suits(p.Model(c.Weights().Total()), eventual) {
		return UnequalWeights(p)
	}
	return nil
}

// UnequalWeights refuses weights that p does not allow.
func UnequalWeights(p engine.Protocol) error {
	return fmt.Errorf("%s counts members, not weight; give every voter the same weight, or use raft", p.Name())
}
