package caller

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/session"
)

const (
	// wholeStream is the watch ID of a response that belongs to no one watcher.
	wholeStream   = -1
	responseBytes = 512 << 10
	fragmentBytes = 2 << 20
	maxErrands    = 1 << 14
)

var errStreamClosed = errors.New("the watch stream is closed")

// A WatchStream behaves as a [kv.WatchStream], but that Next gives the responses
// to all requests, in their order.
type WatchStream struct {
	core     *Core
	as       kv.Credentials
	wake     func()
	registry *kv.WatchStream
	watchers map[int64]*watcher
	errands  []*errand
	ready    []*watcher // those with something to send, in turn
	// revision is the highest that the client has been told of.
	revision int64
	// While the first errand is a notice of progress, no event past it is sent. So
	// the notice comes however fast others write, and never goes backwards.
	notice *notice
}

// A subscription is what a watcher is to its stream.
type subscription struct {
	id, start          int64
	fragment, notifies bool
	busy               bool // events were sent since the last Tick
	queued, gone       bool
}

// An errand is a request, or if that is nil a Tick. It waits for the cluster's revision.
type errand struct {
	request  *pb.WatchRequest
	call     Call
	revision int64
	err      error
	waiting  bool
	// dated is set once a refusal has asked for the revision to bear.
	dated bool
}

type notice struct {
	revision int64
	// Those before caughtUp have been sent everything through the revision.
	watchers []*watcher
	caughtUp int
	beyond   []*watcher // ready, but only past the revision
}

// Watch opens a stream. wake is called when Next has something new, and must neither block nor call the Core.
func (c *Core) Watch(as kv.Credentials, wake func()) *WatchStream {
	return &WatchStream{core: c, as: as, wake: wake, registry: c.registry.Watch(func() {}), watchers: map[int64]*watcher{}}
}

// Close cancels all watchers.
func (s *WatchStream) Close() {
	for _, e := range s.errands {
		if e.waiting {
			s.core.Cancel(&e.call, errStreamClosed)
		}
	}
	for _, w := range s.list() {
		s.remove(w)
	}
	s.registry.Close()
	s.errands, s.ready, s.notice = nil, nil, nil
}

func (s *WatchStream) list() []*watcher {
	return slices.SortedFunc(maps.Values(s.watchers), func(a, b *watcher) int { return cmp.Compare(a.id, b.id) })
}

// Handle takes a client's request. It answers at once only if too many are waiting.
func (s *WatchStream) Handle(r *pb.WatchRequest) *pb.WatchResponse {
	switch {
	case r.GetRequestUnion() == nil:
	case len(s.errands) < maxErrands:
		s.addErrand(r)
	case r.GetCreateRequest() != nil:
		return s.create(&errand{err: ErrOverloaded})
	case r.GetCancelRequest() != nil:
		return s.cancel(r.GetCancelRequest().WatchId)
	}
	return nil
}

// Tick has Next send a progress notice to each watcher that asked for them, and has had no event since the last Tick.
func (s *WatchStream) Tick() []*pb.WatchResponse {
	wanted := slices.ContainsFunc(s.list(), func(w *watcher) bool { return w.notifies })
	if wanted && !slices.ContainsFunc(s.errands, func(e *errand) bool { return e.request == nil }) {
		s.addErrand(nil)
	}
	return nil
}

func (s *WatchStream) addErrand(r *pb.WatchRequest) {
	e := &errand{request: r, waiting: r.GetCancelRequest() == nil}
	s.errands = append(s.errands, e)
	if !e.waiting {
		s.wake()
		return
	}
	question := kv.AskRank(kv.Anyone)
	if create := r.GetCreateRequest(); create != nil {
		// Whoever may count the keys may watch them.
		count := &pb.RangeRequest{Key: create.Key, RangeEnd: create.RangeEnd, CountOnly: true}
		if len(count.Key) == 0 {
			count.Key = []byte{0}
		}
		if question, e.err = kv.Ask(count); e.err != nil {
			e.waiting = false
			s.wake()
			return
		}
		question = s.as.Attach(question)
	}
	e.call = Call{Mode: Read, Data: question, Done: func(answer []byte, err error) {
		if e.waiting, e.err = false, err; err == nil {
			e.revision, e.err = kv.DecodeRevision(answer)
		}
		s.wake()
	}}
	s.core.Submit(&e.call)
}

// Next returns a piece of what there is to send. If more is true, the host calls
// again without waiting to be woken.
func (s *WatchStream) Next() (responses []*pb.WatchResponse, more bool) {
	for len(s.errands) > 0 && !s.errands[0].waiting {
		out, done := s.run(s.errands[0])
		if !done {
			break
		}
		responses, s.errands[0], s.errands = append(responses, out...), nil, s.errands[1:]
	}
	if len(s.ready) == 0 {
		return responses, false
	}
	w := s.ready[0]
	s.ready[0], s.ready = nil, s.ready[1:]
	return append(responses, s.drain(w)...), len(s.ready) > 0 || s.notice != nil
}

func (s *WatchStream) run(e *errand) (_ []*pb.WatchResponse, done bool) {
	var r *pb.WatchResponse
	switch {
	case e.request.GetCreateRequest() != nil && e.err != nil && !e.dated:
		s.date(e)
		return nil, false
	case e.request.GetCreateRequest() != nil:
		r = s.create(e)
	case e.request.GetCancelRequest() != nil:
		r = s.cancel(e.request.GetCancelRequest().WatchId)
	case e.err == nil:
		return s.progress(e)
	}
	if r == nil {
		return nil, true
	}
	return []*pb.WatchResponse{r}, true
}

// date finds the revision for a refusal, which comes without one.
func (s *WatchStream) date(e *errand) {
	e.dated, e.waiting = true, true
	e.call = Call{Mode: Read, Data: kv.AskRank(kv.Anyone), Done: func(answer []byte, err error) {
		if e.waiting = false; err == nil {
			e.revision, _ = kv.DecodeRevision(answer) // without it the refusal still holds
		}
		s.wake()
	}}
	s.core.Submit(&e.call)
}

func (s *WatchStream) header() *pb.ResponseHeader { return &pb.ResponseHeader{Revision: s.revision} }

func (s *WatchStream) create(e *errand) *pb.WatchResponse {
	if s.revision = max(s.revision, e.revision); e.err != nil {
		return &pb.WatchResponse{Header: s.header(), WatchId: wholeStream, Created: true, Canceled: true, CancelReason: e.err.Error()}
	}
	response, r, c := s.registry.Handle(e.request), e.request.GetCreateRequest(), s.core
	if response.Header = s.header(); response.Canceled {
		return response
	}
	start := cmp.Or(r.StartRevision, s.revision+1)
	w := &watcher{
		core: c, stream: s, slot: len(c.watchers),
		subscription: subscription{id: response.WatchId, start: start, fragment: r.Fragment, notifies: r.ProgressNotify},
		request: session.Watch{
			Key: bytes.Clone(r.Key), End: bytes.Clone(r.RangeEnd), From: start, PrevKV: r.PrevKv, As: s.as.Attach(nil),
			NoPut: slices.Contains(r.Filters, pb.WatchCreateRequest_NOPUT), NoDelete: slices.Contains(r.Filters, pb.WatchCreateRequest_NODELETE),
		},
	}
	c.watchers, s.watchers[w.id] = append(c.watchers, w), w
	w.openFeeds()
	return response
}

func (s *WatchStream) cancel(id int64) *pb.WatchResponse {
	w := s.watchers[id]
	if w == nil {
		return nil
	}
	s.remove(w)
	return &pb.WatchResponse{Header: s.header(), WatchId: id, Canceled: true}
}

func (s *WatchStream) remove(w *watcher) {
	c := s.core
	w.dropFeeds()
	w.gone, w.believed = true, nil
	end := len(c.watchers) - 1
	c.watchers[w.slot], c.watchers[end].slot = c.watchers[end], w.slot
	c.watchers = slices.Delete(c.watchers, end, end+1)
	delete(s.watchers, w.id)
	s.registry.Handle(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{WatchId: w.id}}})
}

func (s *WatchStream) progress(e *errand) (responses []*pb.WatchResponse, done bool) {
	if s.notice == nil {
		s.revision = max(s.revision, e.revision)
		s.notice = &notice{revision: s.revision, watchers: s.list()}
		if e.request == nil {
			s.notice.watchers = slices.DeleteFunc(s.notice.watchers, func(w *watcher) bool { return !w.notifies })
		}
		for _, w := range s.notice.watchers {
			w.wanted = s.revision
			w.probe()
		}
	}
	n := s.notice
	for ; n.caughtUp < len(n.watchers); n.caughtUp++ {
		if w := n.watchers[n.caughtUp]; !w.gone && (w.request.From <= n.revision || w.hasThrough(n.revision)) {
			return nil, false
		}
	}
	s.ready, s.notice = append(s.ready, n.beyond...), nil
	// A client would resume from the notice, which must not be before its start.
	early := func(w *watcher) bool { return w.start > n.revision+1 }
	watchers := slices.DeleteFunc(n.watchers, func(w *watcher) bool { return w.gone })
	if e.request != nil {
		if len(watchers) > 0 && !slices.ContainsFunc(watchers, early) {
			responses = append(responses, &pb.WatchResponse{Header: s.header(), WatchId: wholeStream})
		}
		return responses, true
	}
	for _, w := range watchers {
		if !w.busy && !early(w) {
			responses = append(responses, &pb.WatchResponse{Header: s.header(), WatchId: w.id})
		}
		w.busy = false
	}
	return responses, true
}

func (w *watcher) hasThrough(revision int64) bool {
	return len(w.believed) > 0 && w.believed[0].Revision <= revision
}

func (s *WatchStream) enqueue(w *watcher) {
	if !w.queued {
		w.queued, s.ready = true, append(s.ready, w)
		s.wake()
	}
}

// drain takes one turn of a ready watcher.
func (s *WatchStream) drain(w *watcher) []*pb.WatchResponse {
	switch {
	case w.gone:
		return nil
	case len(w.believed) == 0:
		s.remove(w)
		end := &pb.WatchResponse{Header: new(pb.ResponseHeader), WatchId: w.id, Canceled: true, CompactRevision: w.compacted}
		if w.refusal != "" {
			end.Header, end.CancelReason = s.header(), w.refusal
		}
		return []*pb.WatchResponse{end}
	case s.notice != nil && !w.hasThrough(s.notice.revision):
		s.notice.beyond = append(s.notice.beyond, w)
		return nil
	}
	r, size := &pb.WatchResponse{WatchId: w.id}, 0
	for size < responseBytes && len(w.believed) > 0 && (s.notice == nil || w.hasThrough(s.notice.revision)) {
		change := w.believed[0]
		if (proto.UnmarshalOptions{Merge: true}).Unmarshal(change.Body, r) != nil {
			// An honest member vouched for it, or the member that was believed alone is broken.
			w.believed, w.refusal = nil, kv.ErrMalformed.Error()
			return s.drain(w)
		}
		w.believed[0], w.believed = session.Change{}, w.believed[1:]
		w.taken, size = change.Revision, size+change.Cost()
	}
	s.revision, w.busy, w.cost = max(s.revision, w.taken), true, w.cost-size
	if w.unacked += size; w.unacked >= session.FeedWindow/4 {
		w.ack()
	}
	if w.queued = len(w.believed) > 0 || w.ended(); w.queued {
		s.ready = append(s.ready, w)
	}
	r.Header = &pb.ResponseHeader{Revision: w.taken}
	if w.fragment && size > fragmentBytes {
		return fragments(r)
	}
	return []*pb.WatchResponse{r}
}

func fragments(whole *pb.WatchResponse) (parts []*pb.WatchResponse) {
	size := 0
	for i, event := range whole.Events {
		if size += proto.Size(event); i == 0 || size > fragmentBytes {
			size = proto.Size(event)
			parts = append(parts, &pb.WatchResponse{Header: &pb.ResponseHeader{Revision: whole.Header.Revision}, WatchId: whole.WatchId, Fragment: true})
		}
		last := parts[len(parts)-1]
		last.Events, last.Fragment = append(last.Events, event), i < len(whole.Events)-1
	}
	return parts
}
