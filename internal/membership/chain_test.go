package membership

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"reflect"
	"testing"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/engine/etcdraft"
	"github.com/synod/synod/engine/pbft"
	"github.com/synod/synod/engine/raft"
	"github.com/synod/synod/internal/memdisk"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

var protocols = Protocols{raft.Protocol(), pbft.Protocol()}

// secret 0 is the operator's, and the others are the members' by ID.
func secret(n machine.MemberID) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(n)}, ed25519.SeedSize))
}

func public(n machine.MemberID) ed25519.PublicKey { return secret(n).Public().(ed25519.PublicKey) }

func founded(p engine.Protocol, n machine.MemberID) *Config {
	var members []Member
	for id := machine.MemberID(1); id <= n; id++ {
		members = append(members, Member{ID: id, Name: "n" + id.String(), Key: public(id), Weight: 1})
	}
	return Genesis([32]byte{1}, p, public(0), members)
}

func signed(c *Config, ch Change) Change {
	ch.Epoch = c.Epoch
	ch.Sign(c.Cluster, secret(0))
	return ch
}

func certify(t testing.TB, c *Config, ch Change, signers ...engine.ID) Certificate {
	next, err := c.Next(signed(c, ch), 1, protocols)
	if err != nil {
		t.Fatal(err)
	}
	certificate := Certificate{Closing: Closing{Next: next, Index: 7}}
	for _, id := range signers {
		certificate.Votes = append(certificate.Votes, Vote{id, Ed25519(secret(c.Members[id].ID))(c).Sign(certificate.Claim())})
	}
	return certificate
}

func TestChangesThatAreRefused(t *testing.T) {
	c := founded(pbft.Protocol(), 4)
	replayed := signed(c, Change{Kind: Add})
	replayed.Epoch++
	after := certify(t, c, Change{Kind: Add, Member: Member{Name: "idle"}}).Next
	idle := after.Members[4].ID
	for name, test := range map[string]struct {
		in     *Config
		change Change
		origin machine.MemberID
		want   error
	}{
		"an old change":           {after, signed(c, Change{Kind: Add}), 1, ErrStale},
		"an old signature":        {after, replayed, 1, ErrNoOperator},
		"an unpromised promotion": {after, Change{Epoch: 2, Kind: Promote, Member: Member{ID: idle}}, idle, ErrNoOperator},
		"a keyless promotion":     {after, signed(after, Change{Kind: Promote, Member: Member{ID: idle}}), 1, ErrNotReady},
		"a voter's promotion":     {c, signed(c, Change{Kind: Promote, Member: Member{ID: 1}}), 1, ErrNotLearner},
		"a taken name":            {c, signed(c, Change{Kind: Add, Member: Member{Name: "N1"}}), 1, ErrTaken},
		"a taken key":             {c, signed(c, Change{Kind: Add, Member: Member{Key: public(2)}}), 1, ErrTaken},
		"a stranger's removal":    {c, signed(c, Change{Kind: Remove, Member: Member{ID: 9}}), 1, ErrNoMember},
		"one of four":             {c, signed(c, Change{Kind: Remove, Member: Member{ID: 1}}), 1, ErrTooFew},
		"the last":                {founded(raft.Protocol(), 1), Change{Epoch: 1, Kind: Remove, Member: Member{ID: 1}}, 1, ErrTooFew},
		"an unsigned switch":      {founded(raft.Protocol(), 4), Change{Epoch: 1, Kind: Switch, Engine: "pbft"}, 1, ErrNoOperator},
	} {
		if _, err := test.in.Next(test.change, test.origin, protocols); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestATicketSetsOneKeyAndNothingElse(t *testing.T) {
	const ticket, drawn = 8, 9
	for _, p := range protocols {
		c := certify(t, founded(p, 4), Change{Kind: Add, Member: Member{Name: "new", Ticket: public(ticket), Promised: 1}}).Next
		id := c.Members[4].ID
		try := func(c *Config, signer machine.MemberID, kind Kind, as Member) (*Config, error) {
			ch := Change{Epoch: c.Epoch, Kind: kind, Member: as}
			ch.Sign(c.Cluster, secret(signer))
			return c.Next(ch, 1, protocols)
		}
		if _, err := try(c, 1, Describe, Member{ID: id, Key: public(drawn)}); err == nil {
			t.Errorf("%s: a member has taken the newcomer's place", p.Name())
		}
		if _, err := try(c, ticket, Describe, Member{ID: id, Key: public(drawn), Peer: "elsewhere:1"}); err == nil {
			t.Errorf("%s: a ticket has changed an address", p.Name())
		}
		if _, err := try(c, ticket, Remove, Member{ID: id, Key: public(drawn)}); err == nil && c.Byzantine {
			t.Errorf("%s: a ticket has removed a member", p.Name())
		}
		joined, err := try(c, ticket, Describe, Member{ID: id, Key: public(drawn)})
		if err != nil || !joined.Members[4].Key.Equal(public(drawn)) {
			t.Fatalf("%s: %v", p.Name(), err)
		}
		if _, err := try(joined, ticket, Describe, Member{ID: id, Key: public(drawn + 1)}); err == nil {
			t.Errorf("%s: a ticket was used twice", p.Name())
		}
	}
}

func TestChainTakesOnlyAQuorumsWord(t *testing.T) {
	c := founded(pbft.Protocol(), 4)
	chain, change := NewChain(c), Change{Kind: Switch, Engine: "raft"}
	good := certify(t, c, change, 0, 1, 3)
	altered, skipping := good, certify(t, good.Next, Change{Kind: Add}, 0, 1, 2)
	altered.Index++
	for name, bad := range map[string]Certificate{
		"too few":          certify(t, c, change, 0, 1),
		"one signer twice": certify(t, c, change, 0, 1, 1),
		"another index":    altered,
		"a gap":            skipping,
	} {
		if longer, err := chain.Extend([]Certificate{bad}, Ed25519(nil)); longer != chain || !errors.Is(err, errUnproven) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	chain, err := chain.Extend([]Certificate{good, good, skipping}, Ed25519(nil))
	if err != nil || chain.Latest().Epoch != 3 {
		t.Fatalf("in epoch %d: %v", chain.Latest().Epoch, err)
	}

	dir := memdisk.New()
	if err := chain.Save(dir); err != nil {
		t.Fatal(err)
	}
	if loaded, err := Load(dir, c.Cluster, Ed25519(nil)); err != nil || !reflect.DeepEqual(loaded, chain) {
		t.Errorf("loaded %v: %v", loaded, err)
	}
	if _, err := Load(dir, [32]byte{2}, Ed25519(nil)); !errors.Is(err, ErrOtherCluster) {
		t.Errorf("under another cluster file: %v", err)
	}
}

// Whatever decodes has one encoding, and can be judged.
func FuzzDecode(f *testing.F) {
	c := founded(raft.Protocol(), 3)
	f.Add(AppendCertificates(nil, []Certificate{certify(f, c, Change{Kind: Add}, 0, 1)}))
	f.Add(signed(c, Change{Kind: Describe, Member: Member{ID: 1, Peer: "a:1"}}).Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		r := wire.NewReader(b)
		if certificates := ReadCertificates(r); r.End() == nil {
			if _, _ = NewChain(c).Extend(certificates, Ed25519(nil)); !bytes.Equal(AppendCertificates(nil, certificates), b) {
				t.Fatalf("%x has another encoding", b)
			}
		}
		if ch, err := DecodeChange(b); err == nil {
			if _, _ = c.Next(ch, 1, protocols); !bytes.Equal(ch.Append(nil), b) {
				t.Fatalf("%x has another encoding", b)
			}
		}
	})
}

func TestAnEngineThatCountsHeadsRefusesUnequalWeights(t *testing.T) {
	known := Protocols{raft.Protocol(), etcdraft.Protocol()}
	even, uneven := founded(etcdraft.Protocol(), 3), founded(raft.Protocol(), 3)
	uneven.Members[0].Weight = 2
	for name, test := range map[string]struct {
		in      *Config
		change  Change
		refused bool
	}{
		"a switch":           {uneven, Change{Kind: Switch, Engine: "etcdraft"}, true},
		"a heavier newcomer": {even, Change{Kind: Add, Member: Member{Promised: 2}}, true},
		"an equal newcomer":  {even, Change{Kind: Add, Member: Member{Promised: 1}}, false},
	} {
		if _, err := test.in.Next(signed(test.in, test.change), 1, known); (err != nil) != test.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
