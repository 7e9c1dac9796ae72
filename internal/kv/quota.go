package kv

import (
	"cmp"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"

	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// leaseSize is what a lease counts for against the quota.
const leaseSize = 128

// A wish is the quota that one member's operator has asked for. The quota
// decides results, so it is the cluster's: the highest that enough members wish for.
type wish struct {
	member machine.MemberID
	bytes  int
}

// QuotaWish returns the command with which a member asks for a quota, or nil if that would change nothing.
func (s *Store) QuotaWish(self machine.MemberID, bytes int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wishOf(self) == bytes {
		return nil
	}
	return wire.AppendInt(newCommand(kindQuota, "", 10), bytes)
}

// wishOf takes a member that has said nothing to be content.
func (s *state) wishOf(member machine.MemberID) int {
	if i := slices.IndexFunc(s.wishes, func(w wish) bool { return w.member == member }); i >= 0 {
		return s.wishes[i].bytes
	}
	return s.limits.QuotaBytes
}

func (s *state) takeWish(r *wire.Reader, c machine.Command) []byte {
	w := wish{c.Origin, int(r.Int())}
	if r.End() != nil || w.bytes <= 0 || !slices.Contains(c.Roster.Members, w.member) {
		return failure(ErrMalformed)
	}
	s.wishes = append(slices.DeleteFunc(slices.Clone(s.wishes), func(old wish) bool {
		return old.member == w.member || !slices.Contains(c.Roster.Members, old.member)
	}), w)
	slices.SortFunc(s.wishes, func(a, b wish) int { return cmp.Compare(a.member, b.member) })

	// No liar alone can raise the result above, or lower it below, all honest wishes.
	members := slices.SortedStableFunc(slices.Values(c.Roster.Members), func(a, b machine.MemberID) int { return cmp.Compare(s.wishOf(b), s.wishOf(a)) })
	for i, least := range members {
		if c.Roster.Convinces(members[:i+1]) {
			s.limits.QuotaBytes = s.wishOf(least)
			break
		}
	}
	return []byte{answered}
}

// liveBytes is what no compaction can free.
func (s *state) liveBytes() int { return s.liveSize + leaseSize*s.leases.Summary().Items }

// heedQuota refuses a request of a size, if live data leaves no room for it.
func (s *state) heedQuota(request proto.Message, size int) error {
	if s.liveBytes()+size > s.limits.QuotaBytes && takesSpace(request) {
		return rpctypes.ErrGRPCNoSpace
	}
	return nil
}

// keepWithinQuota compacts the oldest history, if there is too much. It frees a
// sixteenth of the room for history, so that it runs seldom and never for long.
func (s *state) keepWithinQuota(w *watches) {
	room := max(s.limits.QuotaBytes-s.liveBytes(), 0)
	if s.pastSize <= room {
		return
	}
	var to int64
	for place, left := s.history.seek(s.compacted+1), s.pastSize; left > room-room/16; place++ {
		e := s.history.at(place)
		left, to = left-e.size(), e.record.mod()
	}
	s.compactTo(to, w)
}
