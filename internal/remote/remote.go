// Package remote calls a running cluster over etcd's API, for the synod command.
// A call goes from member to member until one answers or its time is up.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

const (
	// firstPatience is how long a silent member is waited for, in the first round
	// of the members. It doubles with each round, in case the call is merely slow.
	firstPatience = 2 * time.Second
	pause         = 50 * time.Millisecond
)

// A Client is for one goroutine at a time.
type Client struct {
	// TLS, if it is set, is used with every endpoint. If not, those that ask for TLS get the system's roots.
	TLS *tls.Config

	endpoints []string
	timeout   time.Duration
	conns     map[string]*grpc.ClientConn
	// current is the endpoint that is asked first.
	current int
	login   login
}

// New returns a client whose calls give up after timeout. It connects when first used.
func New(endpoints []string, timeout time.Duration) *Client {
	return &Client{endpoints: endpoints, timeout: timeout, conns: map[string]*grpc.ClientConn{}}
}

// Close hangs up.
func (c *Client) Close() {
	for _, conn := range c.conns {
		_ = conn.Close() // fails only if it is closed already
	}
}

func (c *Client) dial(endpoint string) (*grpc.ClientConn, error) {
	addr, secure := strings.CutPrefix(endpoint, secureScheme)
	security := insecure.NewCredentials()
	if secure || c.TLS != nil {
		security = credentials.NewTLS(c.TLS)
	}
	return grpc.NewClient("passthrough:///"+addr,
		grpc.WithTransportCredentials(security),
		grpc.WithPerRPCCredentials(&c.login),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: pause, Multiplier: 2, MaxDelay: time.Second},
			MinConnectTimeout: 20 * time.Second,
		}),
		// This is what moves a watch off a member that has frozen.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}))
}

// try repeats a call, which must be safe to repeat, until a member gives a final answer.
func (c *Client) try(ctx context.Context, call func(context.Context, *grpc.ClientConn) error) error {
	deadline := time.Now().Add(c.timeout)
	patience := min(firstPatience, c.timeout/time.Duration(len(c.endpoints)))
	reasons := make([]string, len(c.endpoints))
	for tries := 1; ; tries++ {
		err := c.attempt(ctx, min(patience, time.Until(deadline)), call)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return silence{context.Cause(ctx)}
		case !transient(err):
			return errors.New(reason(err))
		}
		// The last attempt may be cut short, and would hide what an earlier one learned.
		if reasons[c.current] == "" || status.Code(err) != codes.DeadlineExceeded {
			reasons[c.current] = reason(err)
		}
		c.current = (c.current + 1) % len(c.endpoints)
		if tries%len(c.endpoints) == 0 {
			patience = min(2*patience, c.timeout)
			time.Sleep(min(pause, time.Until(deadline)))
		}
		if time.Until(deadline) <= 0 {
			return c.giveUp(reasons)
		}
	}
}

func (c *Client) attempt(ctx context.Context, patience time.Duration, call func(context.Context, *grpc.ClientConn) error) error {
	endpoint := c.endpoints[c.current]
	if c.conns[endpoint] == nil {
		conn, err := c.dial(endpoint)
		if err != nil {
			return err
		}
		c.conns[endpoint] = conn
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.login.call(ctx, c.conns[endpoint], call)
}

// A silence is the error of a call that got no final answer.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

// Unanswered reports whether a call failed for want of a final answer.
func Unanswered(err error) bool {
	_, is := errors.AsType[silence](err)
	return is
}

func (c *Client) giveUp(reasons []string) error {
	var each []string
	for i, r := range reasons {
		if r != "" {
			each = append(each, c.endpoints[i]+": "+r)
		}
	}
	return silence{fmt.Errorf("no member answered within %v (%s); check --endpoints, and that a quorum of the members is up",
		c.timeout, strings.Join(each, "; "))}
}

func transient(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled
}

// reason strips an error of gRPC's and etcd's wrapping.
func reason(err error) string {
	s := status.Convert(err)
	switch text := s.Message(); {
	case s.Code() == codes.DeadlineExceeded:
		return "timed out"
	case strings.HasPrefix(text, "connection error: "):
		return strings.Trim(text[strings.LastIndex(text, ": ")+2:], `"`)
	default:
		return strings.TrimPrefix(strings.TrimPrefix(text, "etcdserver: "), "synod: ")
	}
}
