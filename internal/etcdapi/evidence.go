package etcdapi

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/synod/synod"
	"github.com/synod/synod/internal/kv"
)

// accusedMetadata is a header of Status, with the ID of each member that this one can prove a liar.
const accusedMetadata = "synod-accused"

// A witness is a Backend that holds evidence, as a [synod.Node] does.
type witness interface {
	Evidence() []synod.Evidence
	EvidenceFile() []byte
}

var _ witness = (*Member)(nil)

func (s *server) nameAccused(ctx context.Context) error {
	header := metadata.MD{}
	if w, ok := s.backend.(witness); ok {
		for _, e := range w.Evidence() {
			header.Append(accusedMetadata, e.Liar.String())
		}
	}
	return grpc.SetHeader(ctx, header)
}

// evidenceService is Synod's own:
//
//	service Evidence { rpc Fetch(google.protobuf.Empty) returns (google.protobuf.BytesValue); }
var evidenceService = grpc.ServiceDesc{
	ServiceName: "synod.Evidence",
	HandlerType: (*any)(nil),
	Methods: []grpc.MethodDesc{{
		MethodName: "Fetch",
		Handler: func(s any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			request := new(emptypb.Empty)
			if err := decode(request); err != nil {
				return nil, err
			}
			fetch := func(ctx context.Context, _ any) (any, error) { return s.(*server).fetchEvidence(ctx) }
			if intercept == nil {
				return fetch(ctx, request)
			}
			return intercept(ctx, request, &grpc.UnaryServerInfo{Server: s, FullMethod: "/synod.Evidence/Fetch"}, fetch)
		},
	}},
}

func (s *server) fetchEvidence(ctx context.Context) (*wrapperspb.BytesValue, error) {
	if err := s.acceptRank(ctx, kv.AnyUser); err != nil {
		return nil, err
	}
	w, ok := s.backend.(witness)
	if !ok {
		return nil, status.Error(codes.Unimplemented, "synod: only members hold evidence; call one of them")
	}
	return wrapperspb.Bytes(w.EvidenceFile()), nil
}
