package generals

import "slices"

// A plan is OM's recursion, unrolled. Who tells whom, and when, does not depend
// on what is said, so every general knows the plan before the first order.
type plan struct {
	root     *instance
	duties   [][][]duty // by round, from 0, and by sender
	boxes    []box      // how many each general needs
	messages int
}

// An instance is one call of OM. The last general on its path commands it, and
// the others take no part.
type instance struct {
	path   []General
	boxes  []box       // by general: where he keeps what its commander told him
	relays []*instance // one for each general to whom its commander sends; none in OM(0)
}

func (in *instance) commander() General { return in.path[len(in.path)-1] }

// A box is a place in one general's memory for one message.
type box int32

const noBox box = -1

// A duty is to send on what is in the sender's source box.
type duty struct {
	path        []General
	to, target  General
	source, box box
}

func newPlan(c Config, g graph) (*plan, error) {
	p := &plan{boxes: make([]box, c.Generals)}
	p.root = p.instance([]General{c.Commander})
	if g.complete() {
		p.om(p.root, noBox, c.M)
		return p, nil
	}
	s, err := newSurveyor(c, g)
	if err != nil {
		return nil, err
	}
	return p, p.omp(s, p.root, noBox, c.M, c.p())
}

// om plans OM(m): the commander sends his value to every lieutenant, and each
// of them passes it on as the commander of OM(m-1).
func (p *plan) om(in *instance, source box, m int) {
	for i := range General(len(p.boxes)) {
		if slices.Contains(in.path, i) {
			continue
		}
		in.boxes[i] = p.assign(in.path, i, i, source)
		if m > 0 {
			p.om(p.relay(in, i), in.boxes[i], m-1)
		}
	}
}

// omp plans OM(m,width): the commander sends to a regular set of neighbours
// only. Each of them commands OM(m-1,width-1) or, if m is 1, sends the value to
// every other lieutenant along a path that the others' paths do not touch.
func (p *plan) omp(s *surveyor, in *instance, source box, m, width int) error {
	set, err := s.regularSet(in.path, width)
	if err != nil {
		return err
	}
	for member, i := range set.members {
		in.boxes[i] = p.assign(in.path, i, i, source)
		relay := p.relay(in, i)
		if m > 1 {
			if err := p.omp(s, relay, in.boxes[i], m-1, width-1); err != nil {
				return err
			}
			continue
		}
		for k, routes := range set.routes {
			if routes != nil && General(k) != i {
				relay.boxes[k] = p.forward(relay.path, routes[member], in.boxes[i])
			}
		}
	}
	if p.messages > maxMessages {
		return refuse("M", "%v on these links would send at least %d messages, past the limit of %d; lower m or p",
			s.config, p.messages, maxMessages)
	}
	return nil
}

// forward plans a message's hops, one a round, and returns the box where it ends.
func (p *plan) forward(path, hops []General, source box) box {
	for _, hop := range hops {
		source = p.assign(path, hop, hops[len(hops)-1], source)
		path = extend(path, hop)
	}
	return source
}

// assign gives the last general on path a duty, and its receiver a box.
func (p *plan) assign(path []General, to, target General, source box) box {
	if len(p.duties) < len(path) {
		p.duties = append(p.duties, make([][]duty, len(p.boxes)))
	}
	b := p.boxes[to]
	p.boxes[to]++
	p.messages++
	duties := &p.duties[len(path)-1][path[len(path)-1]]
	*duties = append(*duties, duty{path, to, target, source, b})
	return b
}

func (p *plan) instance(path []General) *instance {
	return &instance{path: path, boxes: slices.Repeat([]box{noBox}, len(p.boxes))}
}

func (p *plan) relay(in *instance, commander General) *instance {
	relay := p.instance(extend(in.path, commander))
	in.relays = append(in.relays, relay)
	return relay
}

// extend returns a new path, which no append can write through.
func extend(path []General, g General) []General {
	return slices.Clip(slices.Concat(path, []General{g}))
}
