package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
)

// A Span is one key, or the keys from Key up to End, as etcd's requests name them.
type Span struct{ Key, End []byte }

// Prefix spans the keys that start with prefix.
func Prefix(prefix []byte) Span {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return Span{Key: prefix, End: append(bytes.Clone(prefix[:i]), prefix[i]+1)}
		}
	}
	// A zero byte is the least key, and as an end it stands for no end.
	if len(prefix) == 0 {
		prefix = []byte{0}
	}
	return Span{Key: prefix, End: []byte{0}}
}

// Put sets a key, once. An empty idempotency key stands for a fresh one.
func (c *Client) Put(ctx context.Context, key, value []byte, idempotencyKey string) (r *pb.PutResponse, err error) {
	err = c.write(ctx, idempotencyKey, func(ctx context.Context, kv pb.KVClient, o grpc.CallOption) (err error) {
		r, err = kv.Put(ctx, &pb.PutRequest{Key: key, Value: value}, o)
		return err
	})
	return r, err
}

// Delete deletes keys, once. An empty idempotency key stands for a fresh one.
func (c *Client) Delete(ctx context.Context, span Span, idempotencyKey string) (r *pb.DeleteRangeResponse, err error) {
	err = c.write(ctx, idempotencyKey, func(ctx context.Context, kv pb.KVClient, o grpc.CallOption) (err error) {
		r, err = kv.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: span.Key, RangeEnd: span.End}, o)
		return err
	})
	return r, err
}

func (c *Client) write(ctx context.Context, key string, call func(context.Context, pb.KVClient, grpc.CallOption) error) error {
	key = cmp.Or(key, rand.Text())
	// gRPC fills this in only for a call that it has begun to send.
	var reached peer.Peer
	err := c.try(metadata.AppendToOutgoingContext(ctx, "idempotency-key", key), func(ctx context.Context, conn *grpc.ClientConn) error {
		return call(ctx, pb.NewKVClient(conn), grpc.Peer(&reached))
	})
	if !Unanswered(err) {
		return err
	}
	if reached.Addr == nil {
		return fmt.Errorf("not applied: %w", err)
	}
	return fmt.Errorf("outcome unknown: %w. To have it applied only once, repeat the command with --idempotency-key %s", err, key)
}

// pageKeys keeps a page of the largest values under gRPC's limit of 2 GiB.
const pageKeys = 1000

// Get reads keys at one revision. Zero stands for the present, read linearizably.
func (c *Client) Get(ctx context.Context, span Span, revision int64) (*pb.RangeResponse, error) {
	request := &pb.RangeRequest{Key: span.Key, RangeEnd: span.End, Revision: revision, Limit: pageKeys}
	var all *pb.RangeResponse
	for {
		var page *pb.RangeResponse
		err := c.try(ctx, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
			page, err = pb.NewKVClient(conn).Range(ctx, request)
			return err
		})
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = &pb.RangeResponse{Header: page.Header, Count: page.Count}
		}
		if all.Kvs = append(all.Kvs, page.Kvs...); !page.More || len(page.Kvs) == 0 {
			return all, nil
		}
		request.Key = append(bytes.Clone(page.Kvs[len(page.Kvs)-1].Key), 0)
		request.Revision = cmp.Or(revision, all.Header.GetRevision())
	}
}
