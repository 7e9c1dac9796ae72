package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/synod/synod/internal/fencerule"
)

const (
	maxNames   = 10_000
	maxWaiting = 1024
)

// A Guard fences the resources that one process serves, each by its name. It
// is safe for concurrent use.
//
// It remembers up to 10,000 names, of up to 256 bytes, and forgets none. Up to
// 1,024 calls may wait at once.
type Guard struct {
	state  stateFile
	unlock func() error
	calls  sync.WaitGroup

	mu        sync.Mutex
	resources map[string]*resource
	waiting   int
	changed   chan struct{} // closed when a waiting call should look again
	saving    bool
	closed    bool
}

type resource struct {
	gate    fencerule.Gate[Token]
	durable Token
	// tenure ends when a token above the gate's highest arrives.
	tenure    context.Context
	endTenure context.CancelCauseFunc
}

// Open returns a Guard that keeps its tokens in the file at path, which it
// creates if there is none. It refuses a file that is damaged or that another
// Guard has open. It also uses path.lock and path.tmp.
func Open(path string) (*Guard, error) {
	resolved, err := resolve(path)
	if err != nil {
		return nil, err
	}
	lock := flock.New(resolved + lockSuffix)
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by a running fence; stop that one first, or name another file", path)
	}
	g, err := load(stateAt(resolved), lock.Unlock)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return g, nil
}

func load(state stateFile, unlock func() error) (*Guard, error) {
	marks, err := state.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The last process may have died before what it wrote was durable.
	if err := state.write(marks); err != nil {
		return nil, err
	}
	g := &Guard{state: state, unlock: unlock, resources: map[string]*resource{}, changed: make(chan struct{})}
	for _, m := range marks {
		r := g.add(m.name)
		r.gate.See(m.highest)
		r.durable = m.highest
	}
	return g, nil
}

func (g *Guard) add(name string) *resource {
	r := new(resource)
	r.tenure, r.endTenure = context.WithCancelCause(context.Background())
	g.resources[strings.Clone(name)] = r // name may be a slice of a large request
	return r
}

// Do runs effect and returns its error, unless the resource has seen a higher
// token: then it returns [ErrStale]. Effects of one token may run together. One
// of a higher token waits until they have returned, or until ctx ends; lower
// tokens stay refused even if it gives up.
//
// The effect's context also ends, with a cause that is ErrStale, when a higher
// token is waiting. The effect may stop early or finish: it has the resource
// until it returns, and must leave no work running behind it.
func (g *Guard) Do(ctx context.Context, name string, token Token, effect func(context.Context) error) error {
	if err := validate(name, token); err != nil {
		return err
	}
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return fencerule.ErrClosed
	}
	g.calls.Add(1)
	defer g.calls.Done()
	r, err := g.enter(ctx, name, token)
	if err != nil {
		g.mu.Unlock()
		return err
	}
	tenure := r.tenure
	g.mu.Unlock()
	defer g.leave(r)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(tenure, func() { cancel(context.Cause(tenure)) })()
	return effect(ctx)
}

// enter is called with g.mu held, as are save and wait, which release it for a time.
func (g *Guard) enter(ctx context.Context, name string, token Token) (*resource, error) {
	r := g.resources[name]
	if r == nil {
		if len(g.resources) >= maxNames {
			return nil, fmt.Errorf("%w: there are %d resource names already; let one name cover more", ErrLimit, maxNames)
		}
		r = g.add(name)
	}
	if highest := r.gate.Highest(); token > highest {
		r.endTenure(stale(name, highest, token))
		r.tenure, r.endTenure = context.WithCancelCause(context.Background())
		g.wake()
	}
	for {
		var err error
		switch {
		case !r.gate.See(token):
			err = stale(name, token, r.gate.Highest())
		case g.closed:
			err = fencerule.ErrClosed
		case ctx.Err() != nil:
			err = ctx.Err()
		case r.durable < token && !g.saving:
			err = g.save()
		case r.durable == token && r.gate.Enter(token) == fencerule.Admit:
			return r, nil
		default:
			err = g.wait(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// save makes the highest tokens durable, those of all resources in one write.
func (g *Guard) save() error {
	marks := make([]mark, 0, len(g.resources))
	for name, r := range g.resources {
		marks = append(marks, mark{name, r.gate.Highest()})
	}
	g.saving = true
	g.mu.Unlock()
	err := g.state.write(marks)
	g.mu.Lock()
	g.saving = false
	g.wake()
	if err != nil {
		return fmt.Errorf("cannot store the fencing token: %w", err)
	}
	for _, m := range marks {
		g.resources[m.name].durable = m.highest
	}
	return nil
}

func (g *Guard) wait(ctx context.Context) error {
	if g.waiting >= maxWaiting {
		return fmt.Errorf("%w: %d calls are waiting already; try again later", ErrLimit, maxWaiting)
	}
	g.waiting++
	changed := g.changed
	g.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	g.mu.Lock()
	g.waiting--
	return nil
}

func (g *Guard) wake() {
	if g.waiting > 0 {
		close(g.changed)
		g.changed = make(chan struct{})
	}
}

func (g *Guard) leave(r *resource) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.gate.Leave() {
		g.wake()
	}
}

// Close refuses new and waiting calls, waits for running effects to return, and
// only then lets another Guard open the file.
func (g *Guard) Close() error {
	g.mu.Lock()
	g.closed = true
	g.wake()
	g.mu.Unlock()
	g.calls.Wait()
	return g.unlock()
}
