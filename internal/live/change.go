package live

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/replica"
)

// Of returns the member within a *synod.Node. Package synod sets it, so that
// the store's server can reach what is not public.
var Of func(node interface{ Done() <-chan struct{} }) *Member

// Cluster is the member's copy of the cluster file.
func (m *Member) Cluster() *cluster.Cluster { return m.cfg.Folder.Cluster }

// Reconfigure waits until a change of membership has been applied, and then
// until this member has the certificate of the epoch that follows.
func (m *Member) Reconfigure(ctx context.Context, ch membership.Change) error {
	if err := m.Cluster().Vet(m.Chain().Latest(), ch); err != nil {
		return fmt.Errorf("%w: %w", replica.ErrNotApplied, err)
	}
	if _, err := m.call(ctx, nil, func(r *replica.Replica, q *replica.Request) { r.Reconfigure(q, ch) }); err != nil {
		return err
	}
	for {
		s, changed := m.Status()
		if s.Membership.Epoch > ch.Epoch {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w: the change is committed, and waits for a quorum to sign it: %w", replica.ErrOutcomeUnknown, ctx.Err())
		case <-m.stopped.Done():
			if m.Chain().Latest().Epoch > ch.Epoch {
				return nil
			}
			return fmt.Errorf("%w: %w", replica.ErrOutcomeUnknown, context.Cause(m.stopped))
		}
	}
}

// Change is Reconfigure for a change that suits any epoch. If another comes
// first it tries again. It returns the membership that resulted. The key may be nil.
func (m *Member) Change(ctx context.Context, ch membership.Change, operator ed25519.PrivateKey) (*membership.Config, error) {
	for {
		if err := m.Barrier(ctx); err != nil {
			return nil, err
		}
		now := m.Chain().Latest()
		if ch.Epoch = now.Epoch; operator != nil {
			ch.Sign(now.Cluster, operator)
		}
		switch err := m.Reconfigure(ctx, ch); {
		case err == nil:
			return m.Chain().Config(ch.Epoch + 1), nil
		case errors.Is(err, replica.ErrChanging):
			time.Sleep(changeRetry)
		case !errors.Is(err, membership.ErrStale):
			return nil, err
		}
	}
}

const changeRetry = 50 * time.Millisecond
