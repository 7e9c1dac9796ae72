package hotstuff

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/wire"
)

const (
	proposalMessage byte = iota + 1
	voteMessage
	timeoutMessage
	advanceMessage
	blockRequestMessage
	blockReplyMessage
)

// A proposal offers the block of its warrant's round, which extends the block
// of its warrant's QC. So only the payload needs to be sent.
type proposal struct {
	warrant warrant
	header  header
	payload bft.Payload
	// vote is the leader's own, and serves as its signature on the proposal.
	vote bft.Vote
	// committed is the leader's last commit, a hint for members that lag.
	committed engine.Index
}

func (m proposal) Append(b []byte) []byte {
	b = m.vote.Append(m.warrant.append(append(b, proposalMessage)))
	return m.payload.Append(wire.AppendUint(b, m.committed))
}

func (m proposal) String() string {
	return fmt.Sprintf("proposal round=%d %v %v", m.header.round, m.warrant, m.payload)
}

// A vote goes to the leader that proposed the block.
type vote struct{ bft.Vote }

func (m vote) Append(b []byte) []byte { return m.Vote.Append(append(b, voteMessage)) }
func (m vote) String() string         { return fmt.Sprintf("vote round=%d", m.Round) }

// A timeout gives up on the rest of a turn. Its warrant shows that the sender
// is in that turn, and has the QC that it reports.
type timeout struct {
	warrant warrant
	vote    bft.Vote
}

func (m timeout) Append(b []byte) []byte {
	return m.vote.Append(m.warrant.append(append(b, timeoutMessage)))
}

func (m timeout) String() string {
	return fmt.Sprintf("timeout round=%d high=%d", m.vote.Round, reportedBy(m.vote))
}

// An advance passes on a warrant when there is no proposal to carry it.
type advance struct{ warrant warrant }

func (m advance) Append(b []byte) []byte { return m.warrant.append(append(b, advanceMessage)) }
func (m advance) String() string         { return fmt.Sprintf("advance %v", m.warrant) }

// A blockRequest asks for a block that is certified.
type blockRequest struct{ ref }

func (m blockRequest) Append(b []byte) []byte { return m.append(append(b, blockRequestMessage)) }
func (m blockRequest) String() string         { return fmt.Sprintf("get-block round=%d", m.round) }

// A blockReply needs no signature: the member that asked knows the digest.
type blockReply struct {
	round   round
	parent  ref
	payload bft.Payload
}

func (m blockReply) Append(b []byte) []byte {
	return m.payload.Append(m.parent.append(wire.AppendUint(append(b, blockReplyMessage), m.round)))
}

func (m blockReply) String() string { return fmt.Sprintf("block round=%d %v", m.round, m.payload) }

// decode lets through only what an honest member might have sent.
func (c committee) decode(from engine.ID, b []byte) (engine.Message, error) {
	if bft.Owns(b) {
		return c.Decode(b, c.proven)
	}
	r := wire.NewReader(b)
	var m engine.Message
	switch r.Byte() {
	case proposalMessage:
		m = c.readProposal(r, from)
	case voteMessage:
		m = vote{c.readVoteOf(r, from, voteKind)}
	case timeoutMessage:
		m = c.readTimeout(r, from)
	case advanceMessage:
		m = advance{c.readWarrant(r)}
	case blockRequestMessage:
		m = blockRequest{readRef(r)}
	case blockReplyMessage:
		m = blockReply{readRound(r), readRef(r), bft.ReadPayload(r)}
	default:
		r.Fail()
	}
	if err := r.End(); err != nil {
		return nil, err
	}
	return m, nil
}

func (c committee) readWarrant(r *wire.Reader) warrant {
	w := readWarrant(r)
	if !c.holds(w) {
		r.Fail()
	}
	return w
}

func (c committee) readVoteOf(r *wire.Reader, from engine.ID, kind string) bft.Vote {
	v := c.ReadVote(r, kind)
	if v.Signer != from || !c.IsVoter(from) || v.Height != 0 || v.Round == 0 {
		r.Fail()
	}
	return v
}

func (c committee) readProposal(r *wire.Reader, from engine.ID) proposal {
	m := proposal{warrant: c.readWarrant(r), vote: c.readVoteOf(r, from, voteKind), committed: engine.Index(bft.ReadPosition(r))}
	m.payload = bft.ReadPayload(r)
	m.header = header{m.warrant.round(), m.warrant.qc.ref, m.payload.Digest()}
	if from != c.leader(m.header.round) || m.vote.Claim != voteClaim(m.header.ref()) {
		r.Fail()
	}
	return m
}

func (c committee) readTimeout(r *wire.Reader, from engine.ID) timeout {
	m := timeout{c.readWarrant(r), c.readVoteOf(r, from, timeoutKind)}
	// A report with no QC behind it would make a TC that nobody can build on.
	if high := reportedBy(m.vote); high > m.warrant.qc.round || m.vote.Claim != timeoutClaim(m.warrant.round().endOfTurn(), high) {
		r.Fail()
	}
	return m
}
