// Package cluster reads and writes what an operator handles: the cluster file,
// and each member's folder with its key.
package cluster

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// Limits on the settings.
const (
	MaxWeight          = membership.MaxWeight
	MinCheckpointBytes = 4 << 10
)

// A Cluster is the content of a cluster file. It describes the first epoch for
// ever: later ones are proven from it.
type Cluster struct {
	ID     uint64
	Engine string
	// CheckpointBytes overrides the least distance between checkpoints, unless it is zero.
	CheckpointBytes int64
	// Operator is the public half of the key that signs changes of membership. It may be empty.
	Operator ed25519.PublicKey
	// Initial is the digest of the state that the cluster began with, unless that was empty.
	Initial []byte
	// Members is sorted by name, and indexed by engine.ID.
	Members []Member
	// Gateways is sorted by name.
	Gateways []Gateway
}

// A Member is one member's entry.
type Member struct {
	Name string
	// Peer and Client are HOST:PORT. Client may be empty.
	Peer, Client string
	Weight       engine.Weight
	Key          ed25519.PublicKey
}

// ID derives from the key, so that a member under a new key is a new member.
func (m Member) ID() machine.MemberID {
	sum := sha256.Sum256(m.Key)
	return machine.MemberID(max(binary.BigEndian.Uint64(sum[:]), 1))
}

// Find returns the member with this key, or engine.Nobody.
func (c *Cluster) Find(key ed25519.PublicKey) engine.ID {
	return engine.ID(slices.IndexFunc(c.Members, func(m Member) bool { return m.Key.Equal(key) }))
}

// Genesis is the membership of the first epoch.
func (c *Cluster) Genesis(p engine.Protocol) *membership.Config {
	var members []membership.Member
	for _, m := range c.Members {
		members = append(members, m.founder())
	}
	return membership.Genesis(c.Digest(), p, c.Operator, members)
}

// founder leaves out the addresses, on which copies of the file may differ.
func (m Member) founder() membership.Member {
	return membership.Member{ID: m.ID(), Name: m.Name, Key: m.Key, Weight: m.Weight}
}

// Locate fills in a founder's addresses from the file, unless a change has set them.
func (c *Cluster) Locate(m membership.Member) membership.Member {
	if i := c.Find(m.Key); i != engine.Nobody {
		m.Peer, m.Client = cmp.Or(m.Peer, c.Members[i].Peer), cmp.Or(m.Client, c.Members[i].Client)
	}
	return m
}

// Suits reports why the cluster cannot run a protocol, if it cannot.
func (c *Cluster) Suits(p engine.Protocol) error {
	model := p.Model(c.Genesis(p).Weights().Total())
	if n := len(c.Members); 0 < n && n < model.MinMembers {
		return fmt.Errorf("%s needs %d members to tolerate a fault, found %d; add %d, or use raft", p.Name(), model.MinMembers, n, model.MinMembers-n)
	}
	if !quorum.Suits(model, c.Genesis(p).Weights()) {
		return membership.UnequalWeights(p)
	}
	return nil
}

// SizeForOneFault is the fewest members, of equal weight, among which a protocol
// bears one faulty member of the worst kind that it is made for.
func SizeForOneFault(p engine.Protocol) int {
	for n := 1; n < engine.MaxMembers; n++ {
		if m := p.Model(engine.Weight(n)); n >= m.MinMembers && m.Down > 0 && (m.Lying > 0 || !m.Byzantine) {
			return n
		}
	}
	return engine.MaxMembers
}

// Digest covers what all members must agree on, and what never changes: all but the addresses.
func (c *Cluster) Digest() [sha256.Size]byte {
	b := wire.AppendInt(wire.AppendBytes(wire.AppendUint(nil, c.ID), c.Engine), c.CheckpointBytes)
	b = wire.AppendBytes(wire.AppendBytes(b, c.Operator), c.Initial)
	for _, m := range c.Members {
		b = wire.AppendUint(wire.AppendBytes(wire.AppendBytes(b, m.Name), m.Key), m.Weight)
	}
	for _, g := range c.Gateways {
		b = wire.AppendBytes(wire.AppendBytes(append(b, 0), g.Name), g.Key) // no member's name is empty
	}
	return sha256.Sum256(b)
}

// A fieldError is a fault in one setting of a member.
type fieldError struct {
	member int
	field  string
	error
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Tidy checks the members, and puts them in their clean form and their order.
func (c *Cluster) Tidy() error {
	if n := len(c.Members); n < 1 || n > engine.MaxMembers {
		return fmt.Errorf("a cluster has 1 to %d members, not %d", engine.MaxMembers, n)
	}
	for i := range c.Members {
		if field, err := c.Members[i].tidy(c.Members[:i]); err != nil {
			return fieldError{member: i, field: field, error: fmt.Errorf("member %q: %w", c.Members[i].Name, err)}
		}
	}
	slices.SortFunc(c.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (m *Member) tidy(earlier []Member) (field string, err error) {
	m.Name = strings.TrimSpace(m.Name)
	if !validName.MatchString(m.Name) || strings.EqualFold(m.Name, FileName) || strings.EqualFold(m.Name, OperatorKeyName) {
		return "name", fmt.Errorf("a name also names a folder: use up to 63 letters, digits, '.', '_' and '-', and not %q or %q", FileName, OperatorKeyName)
	}
	if m.Peer, err = ParseAddr(m.Peer); err != nil {
		return "peer", fmt.Errorf("peer address: %w", err)
	}
	if m.Client != "" {
		if m.Client, err = ParseAddr(m.Client); err != nil {
			return "client", fmt.Errorf("client address: %w", err)
		}
	}
	if m.Client == m.Peer {
		return "client", fmt.Errorf("%s cannot serve both peers and clients; give each its own port", m.Peer)
	}
	if len(m.Key) != ed25519.PublicKeySize {
		return "key", fmt.Errorf("the key is not of %d bytes", ed25519.PublicKeySize)
	}
	if m.Weight < 1 || m.Weight > MaxWeight {
		return "weight", fmt.Errorf("the weight must be from 1 to %d", MaxWeight)
	}
	for _, other := range earlier {
		switch {
		case strings.EqualFold(other.Name, m.Name):
			return "name", fmt.Errorf("the name is taken by member %q; give each its own", other.Name)
		case other.Key.Equal(m.Key):
			return "key", fmt.Errorf("the key is that of member %q too; each needs its own", other.Name)
		case other.Peer == m.Peer || other.Client == m.Peer:
			return "peer", fmt.Errorf("%s is used by member %q too; give each its own address", m.Peer, other.Name)
		case other.Peer == m.Client:
			return "client", fmt.Errorf("%s is used by member %q too; give each its own address", m.Client, other.Name)
		}
	}
	return "", nil
}

var validHost = regexp.MustCompile(`^[\w.:%-]+$`)

// ParseAddr returns HOST:PORT for an address, which may be written as an HTTP URL.
func ParseAddr(text string) (string, error) {
	addr := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
	addr = strings.TrimPrefix(strings.TrimPrefix(addr, "http://"), "https://")
	host, portText, err := net.SplitHostPort(addr)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || port == 0 || !validHost.MatchString(host) {
		return "", fmt.Errorf("%q is not HOST:PORT, as 127.0.0.1:2380 is", text)
	}
	return net.JoinHostPort(host, strconv.FormatUint(port, 10)), nil
}
