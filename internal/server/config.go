package server

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/certs"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/etcdapi"
	"github.com/synod/synod/internal/founding"
)

// Config is what a member is started with.
type Config struct {
	Dir string
	// Name and Engine, if they are set, must be those in the folder.
	Name, Engine string
	// Protocols are those that the cluster may run, and Named finds one as a user would name it.
	Protocols []engine.Protocol
	Named     func(name string) (engine.Protocol, error)

	// Plan is asked for if the folder is blank. Without it, that is an error.
	Plan func() (founding.Plan, error)
	// Invitation, or one that was left in the folder, takes the place of Plan.
	Invitation *cluster.Invitation
	PeerTLS    *founding.TLS

	// Peers, Clients and Probes are where to listen. The first two default to
	// the member's addresses in the cluster file.
	Peers, Clients, Probes []URL
	// Advertised is where clients are told to find the member.
	Advertised []URL
	ClientTLS  *certs.Source

	// API must have a Logger.
	API etcdapi.Options
}

// A URL is HOST:PORT, with or without TLS.
type URL struct {
	Addr string
	TLS  bool
}

func (u URL) String() string {
	if u.TLS {
		return "https://" + u.Addr
	}
	return "http://" + u.Addr
}

// A Mistake is an error in the configuration, or in a file that it names.
type Mistake struct{ error }

func (m Mistake) Unwrap() error { return m.error }
