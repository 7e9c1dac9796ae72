package kv

import (
	"slices"

	"github.com/synod/synod/internal/wire"
)

// Credentials say who is asking. The zero value is nobody. They travel with a
// command, and are judged where it is applied, so every member decides alike.
type Credentials struct {
	token digest
	name  string
}

// TokenCredentials are those of whoever holds a token. They keep only its digest.
func TokenCredentials(token string) Credentials { return Credentials{token: digestOf([]byte(token))} }

// NameCredentials are those of a user for whom the host vouches, as on seeing a certificate.
func NameCredentials(user string) Credentials { return Credentials{name: user} }

// Credentials go before a command or a question, so these stand apart from the kinds of both.
const (
	byToken = 0xf0 // its digest follows
	byName  = 0xf1 // the name follows
)

// Attach returns a command, a batch or a question that is made under c. Within a
// batch, a call that has no credentials of its own has the batch's.
func (c Credentials) Attach(call []byte) []byte {
	switch {
	case c.name != "":
		return append(wire.AppendBytes([]byte{byName}, c.name), call...)
	case c != Credentials{}:
		return slices.Concat([]byte{byToken}, c.token[:], call)
	}
	return call
}

// A source is what is known of whoever made some bytes.
type source struct {
	// credentials hold for a call that has none of its own.
	credentials Credentials
	// vouches is true of members and of the cluster's gateways. Only they are
	// believed when they name a user, or say that they have checked a password.
	vouches bool
}

// detach undoes Attach. It returns no call if the credentials are malformed, or
// are more than the source may claim.
func (from source) detach(attached []byte) (c Credentials, call []byte) {
	switch r := wire.NewReader(attached); r.Byte() {
	case byToken:
		r.Fill(c.token[:])
		return c, r.Rest()
	case byName:
		if !from.vouches {
			return c, nil
		}
		return NameCredentials(string(r.Bytes())), r.Rest()
	}
	return from.credentials, attached
}

// As returns the same store, with its queries and watches made under other
// credentials. Those of the store that [New] returns are nobody's.
func (s *Store) As(c Credentials) *Store { return &Store{s.shared, c} }

// AsClaimed is As, for what a caller has made by attaching credentials to nothing.
// If there are none, those of s stay. A bare name is not believed.
func (s *Store) AsClaimed(attached []byte) *Store {
	c, _ := source{credentials: s.credentials}.detach(attached)
	return s.As(c)
}

// As returns the same view, for a host that knows who is asking.
func (v View) As(c Credentials) View {
	v.from.credentials = c
	return v
}
