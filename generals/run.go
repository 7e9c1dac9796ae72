package generals

import (
	"errors"
	"fmt"
	"slices"
)

// An officer is one general's part in an algorithm. He knows only what he has
// received. Traitors have one too, which says what they are due to send.
type officer interface {
	send(round int, out []Message) []Message
	receive(m *Message) Fate
	decide() Decision
	tally() Tally
}

// Run plays one execution. If the commander is a traitor, order is what he
// sends where he does not lie. Run fails only if the faults are impossible, or
// lead to more than five million messages.
func (a *Army) Run(order Order, faults Faults) (*Execution, error) {
	e := &Execution{
		Config:   a.config,
		Order:    order,
		Rounds:   a.rounds,
		Messages: make([]Message, 0, a.messages),
		graph:    a.graph,
		traitor:  make([]bool, a.config.Generals),
	}
	for _, g := range faults.Traitors {
		if !a.config.has(g) {
			return nil, fmt.Errorf("traitor %d is not one of generals 0 to %d", g, a.config.Generals-1)
		}
		e.traitor[g] = true
	}
	var ring *forgers
	if a.config.Algorithm == Signed {
		a.notary.tidy()
		e.officers, ring = a.signedOfficers(order), &forgers{a.notary, e.traitor, map[signing]*chain{}}
	} else {
		e.officers = a.oralOfficers(order)
	}

	for round := 1; round <= a.rounds; round++ {
		start := len(e.Messages)
		for _, o := range e.officers {
			if e.Messages = o.send(round, e.Messages); len(e.Messages) > maxMessages {
				return nil, errTooLong
			}
		}
		e.lie(e.Messages[start:], faults)
		if ring != nil {
			if err := e.invent(round, faults); err != nil {
				return nil, err
			}
			ring.sign(e.Messages[start:])
		}
		e.deliver(e.Messages[start:], faults)
		if ring != nil {
			ring.learn(e.Messages[start:])
		}
	}
	e.judge()
	return e, nil
}

var errTooLong = fmt.Errorf("the traitors' orders lead to more messages than the limit of %d", maxMessages)

func (e *Execution) lie(round []Message, faults Faults) {
	if faults.Lie == nil {
		return
	}
	for i := range round {
		m := &round[i]
		if e.Loyal(m.From()) {
			continue
		}
		switch order, sent := faults.Lie(*m); {
		case !sent:
			m.Conduct = Withheld
		case order != m.Order:
			m.Conduct, m.Due, m.Order = Altered, m.Order, order
		}
	}
}

func (e *Execution) invent(round int, faults Faults) error {
	if faults.Invent == nil {
		return nil
	}
	c := &e.Config
	unknown := func(g General) bool { return !c.has(g) }
	for _, m := range faults.Invent(round, slices.Clip(e.Messages)) {
		switch {
		case len(m.Path) == 0 || unknown(m.To) || slices.ContainsFunc(m.Path, unknown):
			return errors.New("an invented message needs a path and a receiver, all of them generals of this army")
		case e.Loyal(m.From()):
			return fmt.Errorf("%s is loyal, and sends no invented message", c.name(m.From()))
		case !e.graph.linked(m.From(), m.To):
			return fmt.Errorf("no link joins %s to %s", c.name(m.From()), c.name(m.To))
		case len(e.Messages) >= maxMessages:
			return errTooLong
		}
		e.Messages = append(e.Messages, Message{
			Round: round, Path: slices.Clone(m.Path), To: m.To, For: m.To, Order: m.Order, Conduct: Invented,
		})
	}
	return nil
}

func (e *Execution) deliver(round []Message, faults Faults) {
	for i := range round {
		switch m := &round[i]; {
		case m.Conduct == Withheld:
			m.Fate = Unsent
		case faults.Late != nil && faults.Late(*m):
			m.Fate = Late
		default:
			m.Fate = e.officers[m.To].receive(m)
		}
	}
}
