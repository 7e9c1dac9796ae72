package pbft

import (
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/bft"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/wire"
)

// decode is the [engine.Decoder]. It checks every signature and certificate,
// and the whole of a NEW-VIEW, so the engine checks none.
func (g group) decode(from engine.ID, b []byte) (engine.Message, error) {
	if bft.Owns(b) {
		return g.Decode(b, g.proven)
	}
	r := reader{wire.NewReader(b), g}
	var m engine.Message
	switch r.Byte() {
	case prePrepareKind:
		m = r.prePrepare()
	case prepareKind:
		m = prepare{r.numberedVote(prepareClaim)}
	case commitKind:
		m = commit{r.numberedVote(commitClaim)}
	case checkpointKind:
		v := r.vote(checkpointClaim)
		r.Require(isCheckpoint(v.Slot))
		m = checkpoint{v}
	case stableKind:
		m = stableCheckpoint{r.stableCheckpoint()}
	case viewChangeKind:
		m = r.viewChange(from)
	case newViewKind:
		m = r.newView()
	case statusKind:
		m = r.status()
	default:
		r.Fail()
	}
	if err := r.End(); err != nil {
		return nil, err
	}
	return m, nil
}

// proven reports whether a fetched decision comes with a quorum's commits.
func (g group) proven(d bft.Decision) bool {
	r := wire.NewReader(d.Proof)
	cert := g.ReadCertificate(r, commitClaim)
	return r.End() == nil && engine.Index(cert.Height) == d.Index && cert.Digest == d.Payload.Digest()
}

func isCheckpoint(s engine.Slot) bool { return s.Height > 0 && s.Height%period == 0 && s.Round == 0 }

type reader struct {
	*wire.Reader
	g group
}

func (r reader) index() engine.Index { return engine.Index(bft.ReadPosition(r.Reader)) }

func (r reader) view() view { return view(bft.ReadPosition(r.Reader)) }

func (r reader) count(limit int) int {
	if n := r.Count(); r.Require(n <= limit) {
		return n
	}
	return 0
}

func (r reader) vote(kind string) bft.Vote {
	v := r.g.ReadVote(r.Reader, kind)
	r.Require(r.g.IsVoter(v.Signer))
	return v
}

func (r reader) numberedVote(kind string) bft.Vote {
	v := r.vote(kind)
	r.Require(v.Height > 0)
	return v
}

func (r reader) prePrepare() prePrepare {
	m := prePrepare{r.numberedVote(prepareClaim), bft.ReadPayload(r.Reader)}
	r.Require(m.Signer == r.g.primary(view(m.Round)) && m.Digest == m.payload.Digest())
	return m
}

func (r reader) stableCheckpoint() bft.Certificate {
	cert := r.g.ReadCertificate(r.Reader, checkpointClaim)
	r.Require(isCheckpoint(cert.Slot))
	return cert
}

// report admits one claim for each number of its signer's window, and no more.
// That bounds a NEW-VIEW, and the null requests that it can imply.
func (r reader) report() report {
	m := report{r.vote(viewChangeClaim), summary{stable: r.index()}}
	previous := m.stable
	for range r.count(window) {
		n, v := r.index(), r.view()
		r.Require(n > previous && n <= m.stable+window && v < m.view())
		m.prepared = append(m.prepared, engine.Claim{Slot: at(prepareClaim, n, v), Digest: bft.ReadDigest(r.Reader)})
		previous = n
	}
	r.Require(m.Height == 0 && m.Round > 0 && m.stable%period == 0 && m.Digest == m.digest())
	return m
}

// evidence reads the certificates that prove s.
func (r reader) evidence(s summary) (e evidence) {
	if s.stable > 0 {
		e.stable = r.stableCheckpoint()
		r.Require(engine.Index(e.stable.Height) == s.stable)
	}
	for _, claim := range s.prepared {
		cert := r.g.ReadCertificate(r.Reader, prepareClaim)
		if !r.Require(cert.Claim == claim) {
			break
		}
		e.prepared = append(e.prepared, cert)
	}
	return e
}

func (r reader) viewChange(from engine.ID) viewChange {
	m := viewChange{report: r.report()}
	// Passed on, it could be stripped of its evidence, and shadow the whole one.
	r.Require(m.Signer == from)
	if r.Bool() {
		e := r.evidence(m.summary)
		m.evidence = &e
	}
	return m
}

func (r reader) newView() newView {
	m := newView{Vote: r.vote(newViewClaim)}
	r.Require(m.Height == 0 && m.Signer == r.g.primary(m.view()))
	var signers quorum.Set
	for range r.count(len(r.g.Voters)) {
		next := r.report()
		if !r.Require(next.view() == m.view() && signers>>next.Signer == 0) {
			break
		}
		signers.Add(next.Signer)
		m.reports = append(m.reports, next)
	}
	r.Require(r.g.IsQuorum(signers) && m.Digest == digestOfReports(m.reports))
	m.evidence = r.evidence(merge(m.reports))
	return m
}

func (r reader) status() status {
	m := status{asking: r.Bool(), view: r.view(), installed: r.view(), stable: r.index(), last: r.index()}
	m.accepted, m.prepared, m.committed = numbers(r.Uint()), numbers(r.Uint()), numbers(r.Uint())
	r.Require(m.installed <= m.view)
	return m
}
