package generals

import "fmt"

// A Sharing is the outcome of [Share].
type Sharing struct {
	// Vectors[i][j] is what general i takes general j's value to be. A traitor has none.
	Vectors [][]Order

	Agreement bool // all loyal generals hold the same vector
	Validity  bool // in each, every loyal general's entry is his own value
}

// Share seeks interactive consistency: each general has a value, and the loyal
// ones are to agree on all of them. Each general commands one execution, so
// c.Commander is ignored, and the faults can tell whose value a message
// concerns by the start of its Path. The limit on messages applies to the total.
func Share(c Config, values []Order, faults Faults) (*Sharing, error) {
	c.Commander = 0
	if err := c.check(c.Generals); err != nil {
		return nil, err
	}
	if len(values) != c.Generals {
		return nil, fmt.Errorf("%d generals need one value each; found %d", c.Generals, len(values))
	}
	s := &Sharing{Vectors: make([][]Order, c.Generals), Agreement: true, Validity: true}
	for j, value := range values {
		c.Commander = General(j)
		army, err := New(c)
		if err != nil {
			return nil, err
		}
		e, err := army.Run(value, faults)
		if err != nil {
			return nil, err
		}
		for _, d := range e.Decisions {
			s.Vectors[d.Lieutenant] = append(s.Vectors[d.Lieutenant], d.Order)
		}
		if e.Loyal(c.Commander) {
			s.Vectors[j] = append(s.Vectors[j], value)
		}
		// A loyal commander holds his own value, so to disobey him is to disagree with him.
		s.Agreement = s.Agreement && e.Agreement && e.Validity
		s.Validity = s.Validity && e.Validity
	}
	return s, nil
}
