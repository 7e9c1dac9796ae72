package grpcfence

import (
	"context"
	"net"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/synod/synod/fence"
)

func TestCallsAndStreams(t *testing.T) {
	expect := func(err error, want codes.Code) {
		t.Helper()
		if status.Code(err) != want {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	guard, err := fence.Open(filepath.Join(t.TempDir(), "state"))
	expect(err, codes.OK)
	defer guard.Close()
	resource := func(_ context.Context, method string, _ any) (string, bool) {
		return "all", method == healthpb.Health_List_FullMethodName
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(Unary(guard, resource)), grpc.StreamInterceptor(Stream(guard, resource)))
	defer server.Stop()
	healthpb.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect(err, codes.OK)
	go func() { _ = server.Serve(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	expect(err, codes.OK)
	defer conn.Close()
	client, ctx := healthpb.NewHealthClient(conn), t.Context()
	call := func(ctx context.Context) error {
		_, err := client.Check(ctx, new(healthpb.HealthCheckRequest))
		return err
	}

	expect(call(ctx), codes.FailedPrecondition)
	expect(call(metadata.AppendToOutgoingContext(ctx, fence.Header, "five")), codes.InvalidArgument)
	expect(call(Attach(Attach(ctx, 9), 5)), codes.OK)
	expect(call(Attach(ctx, 4)), codes.Aborted)
	_, err = client.List(ctx, new(healthpb.HealthListRequest))
	expect(err, codes.OK)

	// An endless stream does not keep the next holder out.
	stream, err := client.Watch(Attach(ctx, 5), new(healthpb.HealthCheckRequest))
	expect(err, codes.OK)
	_, err = stream.Recv()
	expect(err, codes.OK)
	expect(call(Attach(ctx, 6)), codes.OK)
	_, err = stream.Recv()
	expect(err, codes.Aborted)

	expect(guard.Close(), codes.OK)
	if s := status.Convert(call(Attach(ctx, 6))); s.Code() != codes.Unavailable || s.Message() != "the fence is closed" {
		t.Errorf("a closed guard answers %v", s)
	}
}
