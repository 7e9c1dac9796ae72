package kv

import (
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// A lease is replaced, never changed.
type lease struct {
	sortKey string
	id, ttl int64
	// generation is the position of the grant or of the latest renewal. Votes
	// name it, so that one which was overtaken has no effect, even if the
	// lease's ID has been used again.
	generation machine.Position
	votes      []machine.MemberID // who says that it has run out, in order
	login      *login             // nil unless the lease is a token
}

func newLease(id, ttl int64, generation machine.Position) *lease {
	return &lease{sortKey: sortable(id), id: id, ttl: ttl, generation: generation}
}

func (l *lease) Key() string         { return l.sortKey }
func (l *lease) Tags() (bool, int64) { return l.login == nil, int64(l.generation) }

// lease returns nil if there is none with the ID.
func (s *state) lease(id int64) *lease {
	l, _ := s.leases.Get(sortable(id))
	return l
}

// granted is lease, but for tokens, which are not for clients to see.
func (s *state) granted(id int64) *lease {
	if l := s.lease(id); l != nil && l.login == nil {
		return l
	}
	return nil
}

func (s *state) grant(r *pb.LeaseGrantRequest, at machine.Position) (*pb.LeaseGrantResponse, error) {
	id := r.ID
	if id == 0 {
		// Far from the small numbers that people choose.
		for id = 1<<62 | s.turn<<50 | int64(at%(1<<50)); s.lease(id) != nil; {
			id += 1 << 40
		}
	}
	switch {
	case r.TTL > maxTTL:
		return nil, rpctypes.ErrGRPCLeaseTTLTooLarge
	case s.lease(id) != nil:
		return nil, rpctypes.ErrGRPCLeaseExist
	}
	l := newLease(id, max(r.TTL, minTTL), at)
	s.leases.Set(l)
	return &pb.LeaseGrantResponse{Header: header(s.revision), ID: id, TTL: l.ttl}, nil
}

func (s *state) revoke(r *pb.LeaseRevokeRequest) (*pb.LeaseRevokeResponse, error) {
	l := s.granted(r.ID)
	if l == nil {
		return nil, rpctypes.ErrGRPCLeaseNotFound
	}
	s.end(l)
	return &pb.LeaseRevokeResponse{Header: header(s.revision)}, nil
}

func (s *state) end(l *lease) {
	revision := s.revision + 1
	for _, key := range s.keysOf(l.id) {
		s.remove(key, revision)
	}
	s.leases.Delete(l.sortKey)
}

// deniedTTL stands in a result for a renewal that was not permitted.
const deniedTTL = -1

// renew reads a list of IDs. It answers with the revision and a list of (ID, TTL).
func (s *state) renew(v visitor, r *wire.Reader, at machine.Position) []byte {
	ids, valid := readLeaseIDs(r)
	if !valid {
		return failure(ErrMalformed)
	}
	if err := v.ranks(AnyUser); err != nil {
		return failure(err)
	}
	result := wire.AppendCount(wire.AppendInt([]byte{answered}, s.revision), len(ids))
	for _, id := range ids {
		var ttl int64
		if l := s.granted(id); !v.coversLease(writing, id) {
			ttl = deniedTTL
		} else if l != nil {
			ttl = l.ttl
			s.leases.Set(newLease(id, ttl, at))
		}
		result = wire.AppendInt(wire.AppendInt(result, id), ttl)
	}
	return result
}

// A ballot says that one generation of a lease has run out.
type ballot struct {
	id         int64
	generation machine.Position
}

func encodeVote(ballots []ballot) []byte {
	b := wire.AppendCount(newCommand(kindVote, "", 2+16*len(ballots)), len(ballots))
	for _, v := range ballots {
		b = wire.AppendUint(wire.AppendInt(b, v.id), v.generation)
	}
	return b
}

// vote counts the ballots of the command's origin, and ends the leases that have enough.
func (s *state) vote(r *wire.Reader, c machine.Command) []byte {
	ballots := make([]ballot, min(r.Count(), maxVotes+1))
	for i := range ballots {
		ballots[i] = ballot{r.Int(), machine.Position(r.Uint())}
	}
	if r.End() != nil || len(ballots) > maxVotes || !slices.Contains(c.Roster.Members, c.Origin) {
		return failure(ErrMalformed)
	}
	for _, v := range ballots {
		l := s.lease(v.id)
		if l == nil || l.generation != v.generation {
			continue
		}
		voted := *l
		if i, found := slices.BinarySearch(l.votes, c.Origin); !found {
			voted.votes = slices.Insert(slices.Clone(l.votes), i, c.Origin)
		}
		if c.Roster.Convinces(voted.votes) {
			s.end(l)
		} else {
			s.leases.Set(&voted)
		}
	}
	return []byte{answered}
}
