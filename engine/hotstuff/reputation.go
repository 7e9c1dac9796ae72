package hotstuff

import "github.com/synod/synod/internal/quorum"

// A leader's first failed turn benches it for its next 8. Each further failure
// multiplies that by 8, up to 4,096.
const (
	benchFactor = 8
	maxStrikes  = 4
)

// reputation says which leaders are not worth waiting for. Their turns still
// come, but the member times out at once. It is this member's own opinion, so
// it needs no agreement and no journal, and a wrong one costs only time.
type reputation struct {
	c committee
	// absent members have not spoken since their link broke or their time ran out.
	absent quorum.Set
	// records are for members that speak and yet do not lead.
	records []record
}

type record struct {
	strikes int
	// benchedThrough is the last turn for which it is benched.
	benchedThrough uint64
}

func newReputation(c committee) reputation {
	return reputation{c: c, records: make([]record, len(c.Weights))}
}

// benched reports whether the leader of a round is on the bench.
func (rep *reputation) benched(r round) bool {
	return rep.records[rep.c.leader(r)].benchedThrough >= r.turn()
}

// completed credits a leader whose turn has run to its end.
func (rep *reputation) completed(r round) {
	rec := &rep.records[rep.c.leader(r)]
	*rec = record{strikes: max(rec.strikes-1, 0)}
}

// failed benches a leader whose turn was waited out.
func (rep *reputation) failed(r round) {
	leader := rep.c.leader(r)
	if leader == rep.c.Self {
		return
	}
	rec, turns := &rep.records[leader], uint64(len(rep.c.Voters))
	rec.strikes = min(rec.strikes+1, maxStrikes)
	for range rec.strikes {
		turns *= benchFactor
	}
	rec.benchedThrough = r.turn() + turns

	var bench quorum.Set
	for _, id := range rep.c.Voters {
		if rep.records[id].benchedThrough > r.turn() {
			bench.Add(id)
		}
	}
	if rep.c.HasHonest(bench) {
		// They cannot all be faulty, so the network is to blame.
		clear(rep.records)
	}
}
