package etcdapi

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/synod/synod/internal/kv"
)

// create puts a key that is not there, so a second run of it would fail.
func create(key string) *pb.TxnRequest {
	return &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: []byte(key), Target: pb.Compare_CREATE}},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: put(key, "")}}},
	}
}

func TestARepeatGetsTheFirstAnswerAtAnyMemberAndAfterARestart(t *testing.T) {
	t.Parallel()
	members := newTestCluster(t, 3, Options{})
	members[0].put("a", "old")
	ask := func(m *testMember) (answers []proto.Message) {
		keep := func(r response, err error) {
			check(t, err)
			r.GetHeader().MemberId, r.GetHeader().RaftTerm = 0, 0
			answers = append(answers, r)
		}
		keep(m.Put(patient(t, idempotencyKeyMetadata, "put"), &pb.PutRequest{Key: []byte("a"), PrevKv: true}))
		keep(m.Txn(patient(t, idempotencyKeyMetadata, "txn"), create("b")))
		keep(m.DeleteRange(patient(t, idempotencyKeyMetadata, "del"), &pb.DeleteRangeRequest{Key: []byte("a"), PrevKv: true}))
		return answers
	}
	first := ask(members[0])
	for range 2 {
		for _, m := range members {
			for i, repeat := range ask(m) {
				if !proto.Equal(repeat, first[i]) {
					t.Fatalf("a repeat got %v, and the first got %v", repeat, first[i])
				}
			}
			_, err := m.Put(patient(t, idempotencyKeyMetadata, "put"), put("a", "other"))
			wantError(t, err, kv.ErrKeyReused)
			if got := m.revision(); got != 5 {
				t.Fatalf("the store is at revision %d, want 5", got)
			}
		}
		restartAll(members)
	}
}

func TestRepeatsThatRaceAreAppliedOnce(t *testing.T) {
	t.Parallel()
	members := newTestCluster(t, 3, Options{})
	var wg sync.WaitGroup
	for i := range 300 {
		wg.Go(func() {
			key := fmt.Sprint(i / 6)
			if r, err := members[i%3].Txn(patient(t, idempotencyKeyMetadata, key), create(key)); !r.GetSucceeded() {
				t.Errorf("got %v, %v", r, err)
			}
		})
	}
	if wg.Wait(); members[0].revision() != 51 {
		t.Fatalf("50 requests left the store at revision %d", members[0].revision())
	}
}

func TestARepeatOfAHugeAnswerIsToldItsRevision(t *testing.T) {
	t.Parallel()
	m := newTestCluster(t, 1, Options{})[0]
	for i := range 5 {
		m.put(fmt.Sprint(i), strings.Repeat("v", 1<<20))
	}
	ctx, all := patient(t, idempotencyKeyMetadata, "k"), &pb.DeleteRangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, PrevKv: true}
	first, err := m.DeleteRange(ctx, all)
	if len(first.GetPrevKvs()) != 5 {
		t.Fatalf("got %d pairs, %v", len(first.GetPrevKvs()), err)
	}
	_, err = m.DeleteRange(ctx, all)
	wantError(t, err, &kv.DroppedError{Revision: 7})
}

func TestAnUnusableIdempotencyKeyIsRefused(t *testing.T) {
	t.Parallel()
	m := newTestCluster(t, 1, Options{})[0]
	for _, c := range []struct {
		metadata []string
		want     error
	}{
		{[]string{idempotencyKeyMetadata, ""}, errUnclearKey},
		{[]string{idempotencyKeyMetadata, "a", idempotencyKeyMetadata, "b"}, errUnclearKey},
		{[]string{idempotencyKeyMetadata, strings.Repeat("k", 129)}, kv.ErrKeyTooLong},
		{[]string{"Idempotency-Key", "a", idempotencyKeyMetadata, "a"}, nil},
	} {
		_, err := m.Put(patient(t, c.metadata...), put("a", ""))
		wantError(t, err, c.want)
	}
	if got := m.revision(); got != 2 {
		t.Fatalf("the store is at revision %d", got)
	}
}

func TestWritesInFlightOutliveTheLeader(t *testing.T) {
	t.Parallel()
	members := newTestCluster(t, 3, Options{})
	const writers, each = 20, 50
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				if r, err := members[1+w%2].Txn(patient(t), create(fmt.Sprint(w, "/", i))); !r.GetSucceeded() {
					t.Errorf("got %v, %v", r, err)
				}
				if w == 0 && i == 5 {
					wg.Go(members[0].stop)
				}
			}
		})
	}
	if wg.Wait(); members[1].revision() != 1+writers*each {
		t.Fatalf("the store is at revision %d", members[1].revision())
	}
}
