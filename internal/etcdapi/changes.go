package etcdapi

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/synod/synod"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/live"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/replica"
	"github.com/synod/synod/machine"
)

// certificatesPerAnswer keeps an answer within gRPC's default limit, with 64 members.
const certificatesPerAnswer = 32

var (
	errNotAMember    = status.Error(codes.Unimplemented, "synod: this is a gateway; name the members themselves")
	errOtherCluster  = status.Error(codes.FailedPrecondition, "synod: it belongs to another cluster than the one in "+cluster.FileName+": the address is wrong, or more than addresses was edited in one copy")
	errNeedsOperator = status.Error(codes.PermissionDenied, "synod: in this cluster a change needs the operator's key; use synod member or synod engine, with --operator-key")
)

// changeServer is the server of package memberapi.
type changeServer struct{ *server }

func (s *server) liveMember() (*live.Member, error) {
	m, is := s.backend.(*Member)
	if !is {
		return nil, errNotAMember
	}
	return live.Of(m.Node), nil
}

func (s changeServer) memberOf(digest []byte) (*live.Member, error) {
	m, err := s.liveMember()
	if err == nil && !bytes.Equal(digest, m.Chain().Latest().Cluster[:]) {
		return nil, errOtherCluster
	}
	return m, err
}

// History is up to date if the cluster can commit. If not, it is better than none.
func (s changeServer) History(ctx context.Context, digest []byte) (h cluster.History, err error) {
	m, err := s.liveMember()
	if len(digest) > 0 {
		m, err = s.memberOf(digest)
	} else if err == nil {
		err = s.acceptRank(ctx, kv.AnyUser)
	}
	if err != nil {
		return h, err
	}
	if s.backend.Status().Leader != 0 {
		if err := s.backend.Barrier(ctx); err != nil {
			return h, explain(ctx, err)
		}
	}
	return m.Cluster().History(m.Chain()), nil
}

func (s changeServer) Change(ctx context.Context, ch membership.Change) (h cluster.History, err error) {
	m, err := s.liveMember()
	if err != nil {
		return h, err
	}
	attempt, cancel := bounded(ctx)
	defer cancel()
	// The caller may know of an epoch that this member has yet to enter.
	if err := m.Barrier(attempt); err != nil {
		return h, explain(ctx, err)
	}
	if err := s.permitChange(ctx, m, ch); err != nil {
		return h, err
	}
	if err := m.Reconfigure(attempt, ch); err != nil {
		return h, explainChange(ctx, err)
	}
	return m.Cluster().History(m.Chain()), nil
}

// permitChange takes the operator's signature in place of root's login. A
// cluster that takes writes only from its gateways takes changes only from its operator.
func (s *server) permitChange(ctx context.Context, m *live.Member, ch membership.Change) error {
	switch now := m.Chain().Latest(); {
	case ch.SignedBy(now.Cluster, now.Operator):
		return nil
	case now.Byzantine || len(m.Cluster().Gateways) > 0:
		return errNeedsOperator
	}
	return s.acceptRank(ctx, kv.Root)
}

func explainChange(ctx context.Context, err error) error {
	reason := "synod: " + strings.TrimPrefix(err.Error(), synod.ErrNotApplied.Error()+": ")
	switch {
	case errors.Is(err, membership.ErrStale), errors.Is(err, replica.ErrChanging):
		return status.Error(codes.Aborted, reason)
	case !errors.Is(err, synod.ErrNotApplied), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled),
		errors.Is(err, synod.ErrClosed), errors.Is(err, synod.ErrRemoved), errors.Is(err, synod.ErrOverloaded), errors.Is(err, replica.ErrDiverged):
		return explain(ctx, err)
	}
	return status.Error(codes.FailedPrecondition, reason)
}

func (s changeServer) Follow(ctx context.Context, digest []byte, since machine.Epoch, send func([]membership.Certificate) error) error {
	m, err := s.memberOf(digest)
	if err != nil {
		return err
	}
	ctx, cancel := s.streams.join(ctx)
	defer cancel(nil)
	for first := true; ; first = false {
		_, changed := m.Status()
		news := m.Chain().Since(since)
		if news = news[:min(len(news), certificatesPerAnswer)]; first || len(news) > 0 {
			if err := send(news); err != nil {
				return err
			}
			since += machine.Epoch(len(news))
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return explain(ctx, ctx.Err())
		}
	}
}
