package hotstuff

import "github.com/synod/synod/engine"

// fetching gets certified blocks that the member has missed, newest first, and
// one at a time. Those that peers have committed come from their archives.
type fetching struct {
	// source is the member to ask next.
	source  engine.ID
	fetchAt engine.Time
	// unanswered says that the source has been asked already.
	unanswered bool
}

// tips are the certified blocks on which the member may have to vote or propose.
func (h *hotstuff) tips() [2]ref {
	if h.offered != nil {
		return [2]ref{h.offered.header.parent, h.high.qc.ref}
	}
	return [2]ref{h.high.qc.ref, h.high.qc.ref}
}

func (h *hotstuff) missing() (ref, bool) {
	for _, tip := range h.tips() {
		if h.tree.whole(tip) {
			continue
		}
		if _, missing, lacks := h.tree.unarchived(tip); lacks {
			return missing, true
		}
	}
	return ref{}, false
}

func (h *hotstuff) keep(env engine.Env, b *block) {
	h.tree.add(b)
	if tips := h.tips(); h.tree.shed(tips[:]...) {
		env.Note(branchBlocksShed)
	}
}

// planFetch allows a moment for a missing block that has only been overtaken.
func (h *hotstuff) planFetch(env engine.Env) {
	f := &h.fetching
	if want, lacks := h.missing(); !lacks {
		f.fetchAt = engine.Never
	} else if f.fetchAt == engine.Never {
		*f = fetching{source: h.c.leader(want.round), fetchAt: env.Now().Add(h.c.Timeout / 50)}
	}
}

func (h *hotstuff) fetch(env engine.Env) {
	f := &h.fetching
	want, lacks := h.missing()
	if !lacks || f.fetchAt > env.Now() {
		return
	}
	for range h.c.Everyone {
		if !f.unanswered && f.source != h.c.Self && h.c.IsVoter(f.source) && !h.reputation.absent.Has(f.source) {
			env.SendEarly(blockRequest{want}, f.source)
			break
		}
		f.source, f.unanswered = (f.source+1)%engine.ID(len(h.c.Everyone)), false
	}
	f.fetchAt, f.unanswered = env.Now().Add(h.c.Timeout/8), true
}

// onBlockRequest sends a peer one block only so often. A request is small and
// its answer may be huge, so a liar could otherwise take up all of the member's time.
func (h *hotstuff) onBlockRequest(env engine.Env, from engine.ID, m blockRequest) {
	b := h.tree.find(m.ref)
	if b == nil {
		return
	}
	if env.Now() >= b.serveAt {
		b.served, b.serveAt = 0, env.Now().Add(h.c.Timeout/4)
	}
	if !b.served.Has(from) {
		b.served.Add(from)
		env.SendEarly(blockReply{b.round, b.header.parent, b.payload}, from)
	}
}

func (h *hotstuff) onBlockReply(env engine.Env, m blockReply) {
	b := newBlock(m.round, m.parent, m.payload)
	if want, lacks := h.missing(); lacks && b.ref == want {
		env.Note(branchBlockFetched)
		h.keep(env, b)
		h.fetching.fetchAt, h.fetching.unanswered = env.Now(), false
	}
}
