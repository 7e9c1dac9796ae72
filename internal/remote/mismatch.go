package remote

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/memberapi"
)

// explainMismatch tells a wrong address from an edited file, when a member has
// refused the operator's. The member's own copy serves only to word the error.
func explainMismatch(ctx context.Context, conn *grpc.ClientConn, ours *cluster.Cluster, refusal error) error {
	const (
		file   = "the " + cluster.FileName + " beside the operator's key"
		remedy = "only addresses may be edited, so put back the file that synod init made"
	)
	h, err := memberapi.History(ctx, conn, nil)
	switch {
	case err != nil || h.Cluster == nil: // with auth on, it takes a login
		return fmt.Errorf("the members do not run from %s; check --endpoints. If those are right: %s", file, remedy)
	case h.Cluster.ID != ours.ID:
		return fmt.Errorf("the members are of cluster %016x, but %s is of %016x; correct --endpoints or --operator-key", h.Cluster.ID, file, ours.ID)
	}
	if keys := differences(ours, h.Cluster); keys != nil {
		return fmt.Errorf("%s differs from the members' in %s; %s", file, strings.Join(keys, " and "), remedy)
	}
	return refusal
}

// differences names the keys, of those under [cluster.Cluster.Digest], on which two copies of a file differ.
func differences(a, b *cluster.Cluster) (keys []string) {
	compare := func(key string, same bool) {
		if !same {
			keys = append(keys, key)
		}
	}
	compare("engine", a.Engine == b.Engine)
	compare("checkpoint_bytes", a.CheckpointBytes == b.CheckpointBytes)
	compare("operator", a.Operator.Equal(b.Operator))
	compare("initial_state", bytes.Equal(a.Initial, b.Initial))
	compare("the name, key or weight of a [[member]]", slices.EqualFunc(a.Members, b.Members, func(m, n cluster.Member) bool {
		return m.Name == n.Name && m.Weight == n.Weight && m.Key.Equal(n.Key)
	}))
	compare("a [[gateway]]", slices.EqualFunc(a.Gateways, b.Gateways, func(g, h cluster.Gateway) bool {
		return g.Name == h.Name && g.Key.Equal(h.Key)
	}))
	return keys
}
