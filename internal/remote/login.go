package remote

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
)

// ErrNoUser is the error of a call that needs a login, and has none.
var ErrNoUser = errors.New("the cluster has auth on; give --user NAME:PASSWORD, or set SYNOD_USER to that")

// A login sends its token with every call.
type login struct{ user, password, token string }

func (l *login) RequireTransportSecurity() bool { return false }

func (l *login) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if l.token == "" {
		return nil, nil
	}
	return map[string]string{rpctypes.TokenFieldNameGRPC: l.token}, nil
}

// SetUser has the client log in when the cluster asks for that.
func (c *Client) SetUser(user, password string) { c.login = login{user: user, password: password} }

// call logs in only if it must, as that needs a quorum and auth may be off.
func (l *login) call(ctx context.Context, conn *grpc.ClientConn, call func(context.Context, *grpc.ClientConn) error) error {
	err := call(ctx, conn)
	if !errors.Is(err, rpctypes.ErrGRPCUserEmpty) && !errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) {
		return err
	}
	if l.user == "" {
		return ErrNoUser
	}
	r, err := pb.NewAuthClient(conn).Authenticate(ctx, &pb.AuthenticateRequest{Name: l.user, Password: l.password})
	if err != nil {
		return err
	}
	l.token = r.Token
	return call(ctx, conn)
}

// loginRefusal returns the error behind a watcher's refusal, if logging in would help.
func loginRefusal(r *pb.WatchResponse) error {
	for _, err := range []error{rpctypes.ErrGRPCUserEmpty, rpctypes.ErrGRPCInvalidAuthToken} {
		if r.GetCancelReason() == err.Error() {
			return err
		}
	}
	return nil
}
