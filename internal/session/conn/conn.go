// Package conn runs the caller's end of a session on goroutines and real
// connections. It is what a gateway and a Go client have in common.
package conn

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/replica"
	"github.com/synod/synod/internal/session"
	"github.com/synod/synod/internal/session/caller"
)

// ErrClosed is the cause with which calls fail after [Conn.Close].
var ErrClosed = errors.New("the client is closed")

// Config is what a Conn runs on.
type Config struct {
	Trust caller.Trust
	// Roll, if it is set, takes the place of Trust, and follows the membership as it changes.
	Roll *Roll
	// Key is a gateway's. Without one, a Conn that knows its cluster's ID signs with a key of its own.
	Key ed25519.PrivateKey
	// Relays is that of [caller.Config].
	Relays bool
	// TLS, if it is set, configures each connection to a client port.
	TLS func() *tls.Config
	// Timeout is how long a member has at first, before another is tried. The default is a second.
	Timeout time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// A Conn may be called from any goroutine.
type Conn struct {
	cfg     Config
	born    time.Time
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	status  atomic.Pointer[session.Status]

	mu    sync.Mutex
	core  *caller.Core
	liars map[string]*liar
}

// Open begins to connect, and does not wait.
func Open(cfg Config) *Conn {
	cfg.Timeout, cfg.Logger = cmp.Or(cfg.Timeout, time.Second), cmp.Or(cfg.Logger, slog.Default())
	if cfg.Roll != nil {
		cfg.Trust = TrustEpoch(cfg.Roll.file, cfg.Roll.Epoch())
	}
	core := caller.Config{Trust: cfg.Trust, Relays: cfg.Relays, Timeout: cfg.Timeout}
	rand.Read(core.Caller.Nonce[:])
	if cfg.Key == nil && cfg.Trust.Cluster != 0 {
		_, cfg.Key, _ = ed25519.GenerateKey(nil) // it fails only with a source that is given
	}
	if key := cfg.Key; key != nil {
		core.Caller.Signer = kv.PublicKey(key.Public().(ed25519.PublicKey))
		core.Sign = func(d engine.Digest) engine.Signature { return engine.Signature(ed25519.Sign(key, d[:])) }
	}
	c := &Conn{cfg: cfg, born: time.Now(), liars: map[string]*liar{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.step(func() {
		c.core = caller.New(core, env{c})
		c.noteStatus()
	})
	c.running.Go(c.tick)
	return c
}

func (c *Conn) step(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *Conn) tick() {
	ticker := time.NewTicker(c.cfg.Timeout / caller.TicksPerTimeout)
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
			c.step(func() {
				c.core.Tick()
				c.noteStatus()
			})
		}
	}
}

// Close fails the calls that wait, and hangs up.
func (c *Conn) Close() {
	c.step(func() { c.core.Close(ErrClosed) })
	c.stop()
	c.running.Wait()
}

// SetTrust is [caller.Core.SetTrust].
func (c *Conn) SetTrust(t caller.Trust) {
	c.step(func() {
		c.cfg.Trust = t
		c.core.SetTrust(t)
	})
}

// Status is [caller.Core.Status], and takes no lock.
func (c *Conn) Status() session.Status { return *c.status.Load() }

// noteStatus lets no term fall, as it would while the links are made anew.
func (c *Conn) noteStatus() {
	s := c.core.Status()
	if last := c.status.Load(); last != nil {
		s.Term = max(s.Term, last.Term)
	}
	c.status.Store(&s)
}

// Trouble is [caller.Core.Trouble].
func (c *Conn) Trouble() (err error) {
	c.step(func() { err = c.core.Trouble() })
	return err
}

// A call has a goroutine waiting on it.
type call struct {
	caller.Call
	ended  chan struct{}
	result []byte
	err    error
}

var calls = sync.Pool{New: func() any {
	c := &call{ended: make(chan struct{}, 1)}
	c.Done = func(result []byte, err error) {
		c.result, c.err = result, err
		c.ended <- struct{}{}
	}
	return c
}}

// Do makes a call, and tries for as long as ctx allows. Its result is for
// [kv.Decode], which gives the store's own errors. An error of Do matches either
// synod.ErrNotApplied or synod.ErrOutcomeUnknown, and its cause.
func (c *Conn) Do(ctx context.Context, mode caller.Mode, data []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", replica.ErrNotApplied, err)
	}
	call := calls.Get().(*call)
	call.Mode, call.Data = mode, data
	c.step(func() { c.core.Submit(&call.Call) })
	select {
	case <-call.ended:
	case <-ctx.Done():
		c.step(func() { c.core.Cancel(&call.Call, errors.Join(ctx.Err(), c.core.Trouble())) })
		<-call.ended
	}
	if call.err != nil {
		return nil, call.err // the core may still refer to it, so it is not used again
	}
	result := call.result
	call.result = nil
	calls.Put(call)
	return result, nil
}

// Ask is Do for a request that [kv.Ask] takes. It fills in the response.
func (c *Conn) Ask(ctx context.Context, mode caller.Mode, as kv.Credentials, request, response proto.Message) error {
	question, err := kv.Ask(request)
	if err != nil {
		return err
	}
	answer, err := c.Do(ctx, mode, as.Attach(question))
	if err != nil {
		return err
	}
	return kv.Decode(answer, response)
}

// A liar is a member that has said what others showed to be false.
type liar struct {
	count    int
	reported time.Time
}

// Liars names the members that have given false answers.
func (c *Conn) Liars() (names []string) {
	c.step(func() { names = slices.Sorted(maps.Keys(c.liars)) })
	return names
}

// env is called with the lock held.
type env struct{ *Conn }

func (e env) Now() engine.Time { return engine.Time(time.Since(e.born)) }

func (e env) Disagrees(m caller.Member, about string) {
	l := e.liars[m.Name]
	if l == nil {
		l = new(liar)
		e.liars[m.Name] = l
	}
	if l.count++; time.Since(l.reported) > time.Minute {
		l.reported = time.Now()
		e.cfg.Logger.Error("a member disagrees with the others, and was not believed; inspect it, and replace it",
			"liar", m.Name, "about", about, "times", l.count)
	}
}
