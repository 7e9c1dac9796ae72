package kv

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/synod/synod/internal/kv/tree"
	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// A login makes a lease into a token. Such a lease is hidden from clients, and
// ends by vote like any other, so tokens need no clock in the state either.
type login struct {
	token digest
	user  string
	// checked is the edition of the accounts against which the password was checked.
	checked edition
	// used says that this member has seen the token since its last renewal. It is no part of the state.
	used atomic.Bool
}

func leaseOfToken(token digest) int64 { return int64(binary.LittleEndian.Uint64(token[:])) | 1 }

// A Password is what a host checks a password against. The check is slow on
// purpose, and the password must stay out of the journal, so it is no part of Apply.
type Password struct {
	// Hash is bcrypt's.
	Hash    []byte
	user    string
	edition edition
}

// Password returns a user's. It is for hosts, and checks no credentials.
func (s *Store) Password(name string) (Password, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch u := s.accounts.user(name); {
	case !s.accounts.enabled:
		return Password{}, rpctypes.ErrGRPCAuthNotEnabled
	case u == nil:
		return Password{}, rpctypes.ErrGRPCAuthFailed
	case u.noPassword:
		return Password{}, errNoPassword
	default:
		return Password{Hash: []byte(u.hash), user: name, edition: s.accounts.edition}, nil
	}
}

// EncodeLogin makes a command of the host's word that it was shown the password.
// Once that is applied the token is good, until it has gone unused for ttl.
// [Decode] its result as an AuthenticateResponse, which lacks the token.
func (p Password) EncodeLogin(token string, ttl time.Duration) []byte {
	l := login{token: TokenCredentials(token).token, user: p.user, checked: p.edition}
	return wire.AppendInt(l.append(newCommand(kindLogin, "", 64+len(p.user))), ttl/time.Second)
}

func (l *login) append(b []byte) []byte {
	return wire.AppendUint(wire.AppendBytes(append(b, l.token[:]...), l.user), l.checked)
}

func readLogin(r *wire.Reader) *login {
	l := new(login)
	r.Fill(l.token[:])
	l.user, l.checked = string(r.Bytes()), edition(r.Uint())
	return l
}

func (s *state) logIn(r *wire.Reader, at machine.Position) []byte {
	l, ttl := readLogin(r), r.Int()
	switch _, stale := s.loggedIn(l); {
	case r.End() != nil || l.checked > s.accounts.edition:
		return failure(ErrMalformed)
	case !s.accounts.enabled:
		return failure(rpctypes.ErrGRPCAuthNotEnabled)
	case stale != nil || s.lease(leaseOfToken(l.token)) != nil:
		return failure(rpctypes.ErrGRPCAuthFailed)
	}
	s.setToken(l, min(max(ttl, minTTL), maxTTL), at)
	return success(&pb.AuthenticateResponse{Header: header(s.revision)})
}

func (s *state) setToken(l *login, ttl int64, at machine.Position) {
	token := newLease(leaseOfToken(l.token), ttl, at)
	token.login = &login{token: l.token, user: l.user, checked: l.checked}
	s.leases.Set(token)
}

func (s *state) renewTokens(r *wire.Reader, at machine.Position) []byte {
	ids, valid := readLeaseIDs(r)
	if !valid {
		return failure(ErrMalformed)
	}
	for _, id := range ids {
		if l := s.lease(id); l != nil && l.login != nil {
			s.setToken(l.login, l.ttl, at)
		}
	}
	return []byte{answered}
}

// tokensInUse returns a command that renews the tokens that were used here, or
// nil. It waits for a fifth of a token's TTL, so that use costs next to nothing.
func (cs *countdowns) tokensInUse(s *state, now time.Duration) (command []byte) {
	var ids []int64
	for l := range s.leases.Ascend("", "", func(sum tree.Summary) bool { return sum.Live == sum.Items }) {
		if l.login == nil || !l.login.used.Load() || len(ids) == MaxRenewals {
			continue
		}
		if c := &cs.all[cs.index[l.id]]; now-c.began >= c.ttl/5 {
			ids = append(ids, l.id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return encodeLeaseIDs(kindRenewTokens, ids)
}
