package etcdapi

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/synod/synod"
	"github.com/synod/synod/internal/kv"
)

// idempotencyKeyMetadata names the metadata under which a Put, DeleteRange or Txn is applied only once.
const idempotencyKeyMetadata = "idempotency-key"

var errUnclearKey = status.Error(codes.InvalidArgument,
	"synod: the idempotency-key metadata is empty, or has several values; send one key, or none")

type response interface {
	proto.Message
	GetHeader() *pb.ResponseHeader
}

// bounded gives up on a quorum after requestTimeout.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set && time.Until(deadline) <= requestTimeout {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, requestTimeout)
}

func requiresLeader(ctx context.Context) bool {
	values := metadata.ValueFromIncomingContext(ctx, rpctypes.MetadataRequireLeaderKey)
	return len(values) > 0 && values[0] == rpctypes.MetadataHasLeader
}

// accept is the first thing that every handler calls.
func (s *server) accept(ctx context.Context) error {
	switch st := s.backend.Status(); {
	case st.Leader == 0 && requiresLeader(ctx):
		return rpctypes.ErrGRPCNoLeader
	case st.Diverged:
		return errDiverged
	case st.Epoch > 1 && st.Applied == 0:
		return errJoining
	}
	return nil
}

// These are Unavailable, so that clients turn to another member.
var (
	errDiverged = status.Error(codes.Unavailable, "synod: this member's state differs from that of its peers, and it is taking theirs")
	errJoining  = status.Error(codes.Unavailable, "synod: this member is joining the cluster, and has no data yet")
)

// acceptRank is accept, for a call that concerns no keys and is no command.
func (s *server) acceptRank(ctx context.Context, rank kv.Rank) error {
	// A member that cannot serve keys still tells of itself.
	if err := s.accept(ctx); errors.Is(err, rpctypes.ErrGRPCNoLeader) {
		return err
	}
	if err := s.backend.Permit(ctx, rank); err != nil {
		return explain(ctx, err)
	}
	return nil
}

func idempotencyKey(ctx context.Context) (key string, err error) {
	for i, value := range metadata.ValueFromIncomingContext(ctx, idempotencyKeyMetadata) {
		if value == "" || i > 0 && value != key {
			return "", errUnclearKey
		}
		key = value
	}
	return key, nil
}

// propose has a command wait in the line of writes, unless it is urgent.
func (s *server) propose(ctx context.Context, command []byte, urgent bool) ([]byte, error) {
	if !s.patient {
		var cancel context.CancelFunc
		ctx, cancel = bounded(ctx)
		defer cancel()
	}
	began := time.Now()
	if !urgent {
		weight := int64(len(command) + writeOverhead)
		if err := s.writes.enter(ctx, weight); err != nil {
			return nil, err
		}
		defer s.writes.leave(weight)
	}
	s.metrics.Proposing()
	result, err := s.backend.Propose(ctx, CredentialsOf(ctx).Attach(command))
	if s.metrics.Proposed(err); err == nil {
		s.metrics.Wrote(began)
	}
	return result, err
}

// write has the cluster apply a request, and fills in its response.
func write[R response](ctx context.Context, s *server, request proto.Message, key string, into R) (none R, err error) {
	if err := s.accept(ctx); err != nil {
		return none, err
	}
	command, err := s.bounds.Encode(request, key)
	if err != nil {
		return none, err
	}
	result, err := s.propose(ctx, command, false)
	if err == nil {
		err = kv.Decode(result, into)
	}
	return answer(ctx, s, into, err)
}

// writeOnce is write, under the call's idempotency key.
func writeOnce[R response](ctx context.Context, s *server, request proto.Message, into R) (none R, err error) {
	key, err := idempotencyKey(ctx)
	if err != nil {
		return none, err
	}
	return write(ctx, s, request, key, into)
}

// answer makes a backend's outcome into a handler's.
func answer[R response](ctx context.Context, s *server, r R, err error) (none R, _ error) {
	if err != nil {
		return none, explain(ctx, err)
	}
	s.stamp(r.GetHeader())
	return r, nil
}

func (s *server) stamp(h *pb.ResponseHeader) *pb.ResponseHeader {
	if h != nil {
		h.ClusterId, h.MemberId, h.RaftTerm = s.clusterID, s.memberID, s.backend.Status().Term
	}
	return h
}

// explain puts an error in the words that etcd's clients know. To them
// Unavailable means that a write may or may not have been applied.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch _, isStatus := status.FromError(err); {
	case isStatus:
		return err
	case ctx.Err() != nil:
		return status.FromContextError(err).Err()
	case errors.Is(err, context.DeadlineExceeded):
		return rpctypes.ErrGRPCTimeout
	case errors.Is(err, synod.ErrOverloaded):
		return rpctypes.ErrGRPCRequestTooManyRequests
	case errors.Is(err, synod.ErrClosed):
		return rpctypes.ErrGRPCStopped
	}
	return status.Error(codes.Unavailable, "synod: "+err.Error())
}
