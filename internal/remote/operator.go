package remote

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/memberapi"
	"github.com/synod/synod/internal/membership"
)

// An Operator changes a cluster's membership. It takes a change for made only when a certificate shows it.
type Operator struct {
	// File is the operator's own copy, or else a member's.
	File *cluster.Cluster

	client    *Client
	protocols membership.Protocols
	key       ed25519.PrivateKey
	chain     *membership.Chain
}

// Operate learns the membership. With a cluster file, which comes with a key
// that signs the changes, it takes no member's word for anything. Both may be nil.
func (c *Client) Operate(ctx context.Context, protocols membership.Protocols, file *cluster.Cluster, key ed25519.PrivateKey) (*Operator, error) {
	o := &Operator{File: file, client: c, protocols: protocols, key: key}
	return o, c.try(ctx, o.refresh)
}

// Now is the latest membership that has been proven.
func (o *Operator) Now() *membership.Config { return o.chain.Latest() }

func (o *Operator) refresh(ctx context.Context, conn *grpc.ClientConn) error {
	var digest []byte
	if o.File != nil {
		digest = new(o.File.Digest())[:]
	}
	h, err := memberapi.History(ctx, conn, digest)
	if status.Code(err) == codes.FailedPrecondition && o.File != nil {
		return explainMismatch(ctx, conn, o.File, err)
	}
	if err != nil {
		return err
	}
	return o.learn(h)
}

func (o *Operator) learn(h cluster.History) error {
	if o.File != nil {
		h.Cluster = o.File
	}
	chain, err := h.Chain(o.protocols)
	if err != nil {
		return status.Errorf(codes.Unavailable, "its account of the membership does not hold: %v", err)
	}
	if o.File = h.Cluster; o.chain == nil || chain.Latest().Epoch > o.Now().Epoch {
		o.chain = chain
	}
	return nil
}

// Change has a change made, once, and returns the membership that it began.
// It names the epoch that it ends, so it is safe to send again.
func (o *Operator) Change(ctx context.Context, ch membership.Change) (*membership.Config, error) {
	for deadline := time.Now().Add(o.client.timeout); time.Now().Before(deadline); {
		now := o.Now()
		if ch.Epoch = now.Epoch; o.key != nil {
			ch.Sign(now.Cluster, o.key)
		}
		next, err := now.Next(ch, 0, o.protocols)
		if err == nil {
			err = o.File.Vet(now, ch)
		}
		if errors.Is(err, membership.ErrNoOperator) && len(now.Operator) > 0 {
			err = fmt.Errorf("%w; add --operator-key, with the %s that synod init made", err, cluster.OperatorKeyName)
		}
		if err != nil {
			return nil, err
		}
		if err := o.end(ctx, ch); err != nil {
			return nil, err
		}
		// If another change came first, this one can no longer be made, and is tried anew.
		if bytes.Equal(o.chain.Config(next.Epoch).Append(nil), next.Append(nil)) {
			return next, nil
		}
	}
	return nil, errors.New("other changes keep coming first; try again when they are done")
}

// end returns nil once it has proof that the change's epoch is over.
func (o *Operator) end(ctx context.Context, ch membership.Change) error {
	err := o.client.try(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		h, err := memberapi.Change(ctx, conn, ch)
		if err == nil {
			err = o.learn(h)
		} else if status.Code(err) == codes.Aborted {
			err = o.refresh(ctx, conn)
		}
		if err == nil && o.Now().Epoch == ch.Epoch {
			return status.Error(codes.Unavailable, "another change is under way")
		}
		return err
	})
	if Unanswered(err) {
		return fmt.Errorf("%w. The change may yet be made: see synod member list", err)
	}
	return err
}
