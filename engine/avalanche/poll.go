package avalanche

import (
	"fmt"
	"slices"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/blocks"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/snow"
	"github.com/synod/synod/internal/wire"
)

// A poll is the member's latest.
type poll struct {
	number uint64
	// sample is empty between polls. A validator may be in it several times, and is asked once.
	sample  []engine.ID
	awaited quorum.Set
	chits   []chit // by sender
	// until is when it gives up on the answers, or when the next may begin.
	until engine.Time
}

// patience is how long a poll waits for its answers.
func (e *avalanche) patience() time.Duration { return e.C.Timeout / 4 }

// runPolls polls for as long as there is a block to decide, and returns when it is next due.
func (e *avalanche) runPolls(env engine.Env) engine.Time {
	p := &e.poll
	if len(p.sample) > 0 && (p.awaited&e.Reachable() == 0 || p.until <= env.Now() || e.outvoted()) {
		e.endPoll(env)
	}
	if len(p.sample) > 0 || p.until > env.Now() {
		return p.until
	}
	up := e.Reachable()
	if e.preferred() == e.Root || e.stance.accepted != e.Root || !e.C.IsQuorum(up) {
		return engine.Never
	}
	*p = poll{number: p.number + 1, chits: make([]chit, len(e.C.Weights)), until: env.Now().Add(e.patience())}
	var asked []engine.ID
	for range e.params.K {
		id := e.draw(up)
		if p.sample = append(p.sample, id); !p.awaited.Has(id) {
			p.awaited.Add(id)
			asked = append(asked, id)
		}
	}
	env.SendEarly(query{p.number, e.preferred().Round}, asked...)
	return p.until
}

// draw picks one of a set, by stake.
func (e *avalanche) draw(from quorum.Set) (id engine.ID) {
	lot := engine.Weight(e.C.Rand.Uint64N(uint64(from.Weight(e.C.Weights))))
	for ; !from.Has(id) || lot >= e.C.Weights[id]; id++ {
		if from.Has(id) {
			lot -= e.C.Weights[id]
		}
	}
	return id
}

// answers returns the path to each block that the sample has named so far.
func (e *avalanche) answers() (paths [][]*blocks.Block) {
	for _, id := range e.poll.sample {
		votes := e.poll.chits[id]
		if i := slices.IndexFunc(e.Round(votes.height), func(b *blocks.Block) bool { return b.Digest == votes.digest }); i >= 0 {
			path, _ := e.Path(e.Round(votes.height)[i].Ref)
			paths = append(paths, path)
		}
	}
	return paths
}

// outvoted reports whether a rival of the next block has won already. If the poll went on,
// one silent liar could make it late, and so keep the member from turning.
func (e *avalanche) outvoted() bool {
	if len(e.Round(e.Root.Round+1)) < 2 || e.balls[e.Root] == nil {
		return false
	}
	poll := snow.Count(e.params, votesOn(e.Root, 0, e.answers()))
	return poll.Won && poll.Winner != e.balls[e.Root].Preference
}

// contested reports whether a block that is preferred and not accepted has a rival.
func (e *avalanche) contested() bool {
	path, _ := e.Path(e.preferred())
	return slices.ContainsFunc(path, func(b *blocks.Block) bool { return len(e.Round(b.Round)) > 1 })
}

func (e *avalanche) endPoll(env engine.Env) {
	p := &e.poll
	answers, late := e.answers(), p.until <= env.Now()
	for _, id := range e.C.Peers {
		if late && p.awaited.Has(id) && e.Reachable().Has(id) {
			env.Note(branchSilent)
			e.Store.Suspect(env, id)
		}
	}
	p.sample, p.until = nil, env.Now()
	switch {
	case !e.record(env, answers, late):
		env.Note(branchNoWinner)
		p.until = env.Now().Add(e.C.Timeout / 200)
	case e.contested():
		// The streak is to outlast any poll, of any member, that began before it and can still turn that member.
		p.until = env.Now().Add(e.patience() / time.Duration(e.params.Beta-1))
	}
	if accepted := e.accept(); accepted != e.Root {
		e.journal(env, accepted)
		env.Send(acceptance{accepted}, e.C.Self)
	}
}

// onQuery answers with the member's choice at the height asked for, or its last below that.
func (e *avalanche) onQuery(env engine.Env, from engine.ID, q query) {
	answer := chit{q.number, min(q.height, e.Root.Round), e.Final(engine.Index(min(q.height, e.Root.Round)))}
	if path, _ := e.Path(e.preferred()); q.height > e.Root.Round && len(path) > 0 {
		b := path[min(q.height-e.Root.Round, blocks.Round(len(path)))-1]
		answer.height, answer.digest = b.Round, b.Digest
		e.journal(env, e.stance.accepted)
	}
	env.Send(answer, from)
}

func (e *avalanche) onChit(from engine.ID, c chit) {
	if p := &e.poll; len(p.sample) > 0 && c.number == p.number && p.awaited.Has(from) {
		p.awaited.Remove(from)
		p.chits[from] = c
	}
}

const (
	queryKind byte = 1 + iota
	chitKind
	acceptanceKind
)

// A query asks which block a validator prefers at a height.
type query struct {
	number uint64
	height blocks.Round
}

func (m query) Append(b []byte) []byte {
	return wire.AppendUint(wire.AppendUint(append(b, queryKind), m.number), m.height)
}
func (m query) String() string { return fmt.Sprintf("query height=%d", m.height) }

// A chit answers a query.
type chit struct {
	number uint64
	height blocks.Round
	digest engine.Digest
}

func (m chit) Append(b []byte) []byte {
	return append(wire.AppendUint(wire.AppendUint(append(b, chitKind), m.number), m.height), m.digest[:]...)
}
func (m chit) String() string { return fmt.Sprintf("chit height=%d #%x", m.height, m.digest[:2]) }

// An acceptance comes back to its sender from the journal. From anyone else it means nothing.
type acceptance struct{ blocks.Ref }

func (m acceptance) Append(b []byte) []byte { return m.Ref.Append(append(b, acceptanceKind)) }
func (m acceptance) String() string         { return fmt.Sprint("accepted ", m.Ref) }

func decodePoll(c *bft.Committee, b []byte) (m engine.Message, _ error) {
	r := wire.NewReader(b)
	switch r.Byte() {
	case queryKind:
		m = query{r.Uint(), blocks.ReadRound(r)}
	case chitKind:
		m = chit{r.Uint(), blocks.ReadRound(r), bft.ReadDigest(r)}
	default:
		m = acceptance{blocks.ReadRef(c, r)}
	}
	return m, r.End()
}
