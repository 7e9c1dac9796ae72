package generals

import (
	"maps"
	"slices"
)

// A signedOfficer follows SM(m).
type signedOfficer struct {
	army   *Army
	self   General
	held   map[Order]*Message // the paper's V, with the message that brought each order
	direct *Message           // the first that came straight from the commander
	toSend []*chain           // in the next round
}

func (a *Army) signedOfficers(order Order) []officer {
	officers := make([]officer, a.config.Generals)
	for g := range officers {
		o := &signedOfficer{army: a, self: General(g), held: map[Order]*Message{}}
		if o.self == a.config.Commander {
			o.toSend = []*chain{a.notary.sign(nil, order, o.self, o.self)}
		}
		officers[g] = o
	}
	return officers
}

// send passes each chain to the neighbours who have not signed it.
func (o *signedOfficer) send(round int, out []Message) []Message {
	for _, c := range o.toSend {
		for to := range General(o.army.config.Generals) {
			if o.army.graph.linked(o.self, to) && !slices.Contains(c.signers, to) && len(out) <= maxMessages {
				out = append(out, Message{Round: round, Path: c.signers, To: to, For: to, Order: c.order, chain: c})
			}
		}
	}
	o.toSend = nil
	return out
}

func (o *signedOfficer) receive(m *Message) Fate {
	c := m.chain
	// A chain must be as long as its round is late. One that comes in the last
	// round then has m+1 signers, of whom one is loyal and has told everyone.
	if len(c.signers) != m.Round || c.signers[0] != o.army.config.Commander || c.repeats || slices.Contains(c.signers, o.self) {
		return Void
	}
	if !o.army.notary.verify(c) {
		return Forged
	}
	if o.held[c.order] != nil {
		return Delivered
	}
	o.held[c.order] = m
	if m.Round == 1 && o.direct == nil {
		o.direct = m
	}
	if lieutenants := len(c.signers) - 1; lieutenants < o.army.config.M {
		o.toSend = append(o.toSend, o.army.notary.sign(c, c.order, o.self, o.self))
	}
	return Delivered
}

func (o *signedOfficer) decide() Decision {
	orders := slices.SortedFunc(maps.Keys(o.held), compareOrders)
	direct := o.army.config.Default
	if o.direct != nil {
		direct = o.direct.Order
	}
	return Decision{Lieutenant: o.self, Vector: orders, Order: o.army.config.choose(orders, direct), Exposed: len(orders) > 1}
}

func (o *signedOfficer) tally() Tally {
	d := o.decide()
	root := Tally{Path: []General{o.army.config.Commander}, Order: d.Order}
	for _, order := range d.Vector {
		root.Votes = append(root.Votes, Tally{Path: o.held[order].Path, Order: order, Heard: o.held[order]})
	}
	return root
}
