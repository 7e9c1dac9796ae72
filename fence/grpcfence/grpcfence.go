// Package grpcfence puts a [fence.Guard] before a gRPC server. The token travels
// in the metadata key "fencing-token". A call is refused with:
//
//	FailedPrecondition  it has no token
//	InvalidArgument     the token or the resource's name is malformed
//	Aborted             the token is stale
//	ResourceExhausted   a limit of the guard was reached
//	Unavailable         the guard is closed, or could not store the token
package grpcfence

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/synod/synod/fence"
	"github.com/synod/synod/internal/fencerule"
)

// A Resource names what a call touches, or exempts the call, as it may a health
// check. The method is in full, as "/package.Service/Method". The request is
// nil for a stream.
type Resource func(ctx context.Context, method string, request any) (name string, exempt bool)

// Attach returns a context whose outgoing calls carry a token, in place of any other.
func Attach(ctx context.Context, token fence.Token) context.Context {
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	md.Set(fence.Header, token.String())
	return metadata.NewOutgoingContext(ctx, md)
}

// Unary runs each handler as an effect. A higher token does not interrupt it.
func Unary(g *fence.Guard, resource Resource) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
		name, exempt := resource(ctx, info.FullMethod, request)
		if exempt {
			return handler(ctx, request)
		}
		err = guarded(ctx, g, name, func(context.Context) (err error) {
			reply, err = handler(ctx, request)
			return err
		})
		return reply, err
	}
}

// Stream runs each handler, from start to end, as one effect. A stream may
// never end by itself, so when a higher token arrives its context is cancelled
// and its sends and receives fail with Aborted, blocked ones too. The higher
// token then waits for the handler to return.
func Stream(g *fence.Guard, resource Resource) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		name, exempt := resource(stream.Context(), info.FullMethod, nil)
		if exempt {
			return handler(server, stream)
		}
		return guarded(stream.Context(), g, name, func(ctx context.Context) error {
			s := fencedStream{stream, ctx}
			err := handler(server, s)
			// Whatever the handler made of its context's end, the caller learns the cause.
			if err != nil && errors.Is(context.Cause(ctx), fence.ErrStale) {
				return s.ended()
			}
			return err
		})
	}
}

// guarded returns the effect's error as it is, or else the guard's as a status.
func guarded(ctx context.Context, g *fence.Guard, name string, effect func(context.Context) error) error {
	values := metadata.ValueFromIncomingContext(ctx, strings.ToLower(fence.Header))
	if len(values) == 0 {
		return status.Error(codes.FailedPrecondition, "send the lock's token in the metadata key fencing-token")
	}
	token, err := fence.ParseToken(strings.Join(values, ","))
	if err != nil {
		return refusal(err)
	}
	var outcome error
	err = g.Do(ctx, name, token, func(ctx context.Context) error {
		outcome = effect(ctx)
		return nil
	})
	if err != nil {
		return refusal(err)
	}
	return outcome
}

func refusal(err error) error {
	switch {
	case errors.Is(err, fence.ErrStale):
		return status.Error(codes.Aborted, err.Error())
	case errors.Is(err, fence.ErrInvalid):
		return status.Error(codes.InvalidArgument, err.Error())
	case errors.Is(err, fence.ErrLimit):
		return status.Error(codes.ResourceExhausted, err.Error())
	case errors.Is(err, fencerule.ErrClosed):
		return status.Error(codes.Unavailable, err.Error())
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	}
	slog.Error("fence refused a call", "error", err)
	return status.Error(codes.Unavailable, "cannot store the fencing token; see the server's log")
}
