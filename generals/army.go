package generals

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
)

// A General is a number from 0 to n-1.
type General int

// An Order is any string.
type Order string

// An Algorithm is one of the paper's two.
type Algorithm uint8

// The algorithms.
const (
	Oral   Algorithm = iota // OM(m), or OM(m,p) where links are missing
	Signed                  // SM(m)
)

// Limits on a [Config], past which [New] refuses it.
const (
	MaxGenerals = 1000
	maxMessages = 5_000_000 // in one execution, which keeps them all
)

// A Config describes an army and the algorithm that it follows.
type Config struct {
	Algorithm Algorithm
	Generals  int // n, which counts the commander
	M         int // the m of OM(m) and SM(m): how many times an order is relayed
	Commander General
	Default   Order // stands in for a missing message: the paper's RETREAT
	Choice    Choice

	// Links are the pairs of generals who can talk, in both directions. If there
	// are none, all pairs can. Oral then runs OM(m,p). Signed sends to neighbours
	// only, and for t traitors needs an M of t+d-1, where d is the diameter of
	// the loyal generals' graph; n-2 is always enough.
	Links [][2]General
	P     int // the p of OM(m,p); 0 stands for 3m, the least that is safe

	Names []string // what errors call the generals; by default, their numbers
}

// String names the algorithm as the paper does, such as "OM(2)".
func (c Config) String() string {
	switch {
	case c.Algorithm == Signed:
		return fmt.Sprintf("SM(%d)", c.M)
	case len(c.Links) > 0:
		return fmt.Sprintf("OM(%d,%d)", c.M, c.p())
	}
	return fmt.Sprintf("OM(%d)", c.M)
}

func (c Config) p() int {
	if c.P == 0 {
		return 3 * c.M
	}
	return c.P
}

func (c Config) has(g General) bool { return g >= 0 && int(g) < c.Generals }

func (c Config) name(g General) string {
	if int(g) < len(c.Names) {
		return c.Names[g]
	}
	return "general " + strconv.Itoa(int(g))
}

// A ConfigError says why a [Config] was refused.
type ConfigError struct {
	Field  string // the field at fault
	Reason string
}

func (e *ConfigError) Error() string { return e.Reason }

func refuse(field, format string, args ...any) error {
	return &ConfigError{field, fmt.Sprintf(format, args...)}
}

// An Army is ready to [Army.Run] any number of times, but one at a time.
type Army struct {
	config   Config
	graph    graph
	rounds   int
	messages int     // how many to make room for
	plan     *plan   // for Oral
	notary   *notary // for Signed
}

// New makes the generals' keys, or fixes the paths that their messages take.
// Its errors are of type [*ConfigError].
func New(c Config) (*Army, error) {
	if err := c.check(1); err != nil {
		return nil, err
	}
	c.Links, c.Names = slices.Clone(c.Links), slices.Clone(c.Names)
	g, err := newGraph(c)
	if err != nil {
		return nil, err
	}
	a := &Army{config: c, graph: g}
	if c.Algorithm == Signed {
		a.notary, a.rounds, a.messages = newNotary(c.Generals), c.M+1, int(c.count().Int64())
		return a, nil
	}
	if a.plan, err = newPlan(c, g); err != nil {
		return nil, err
	}
	a.rounds, a.messages = len(a.plan.duties), a.plan.messages
	return a, nil
}

// check refuses a Config that cannot be run, or not that many times over.
func (c Config) check(executions int) error {
	switch {
	case c.Algorithm > Signed:
		return refuse("Algorithm", "unknown algorithm %d", c.Algorithm)
	case c.Choice > MajorityOrDirect:
		return refuse("Choice", "unknown choice %d", c.Choice)
	case c.Generals < 2:
		return refuse("Generals", "an army needs at least 2 generals, a commander and a lieutenant; found %d", c.Generals)
	case c.M < 0 || c.M >= c.Generals:
		return refuse("M", "%d generals can plan for 0 to %d traitors, not %d", c.Generals, c.Generals-1, c.M)
	case !c.has(c.Commander):
		return refuse("Commander", "the commander must be one of generals 0 to %d, not %d", c.Generals-1, c.Commander)
	case c.P != 0 && (c.Algorithm != Oral || len(c.Links) == 0):
		return refuse("P", "p belongs to OM(m,p), which needs oral messages and a list of links")
	}
	count := c.count()
	if count.Mul(count, big.NewInt(int64(executions))).Cmp(big.NewInt(maxMessages)) > 0 {
		figure := count.String()
		if len(figure) > 30 {
			figure = fmt.Sprintf("at least 10^%d", len(figure)-1)
		}
		return refuse("M", "%v with %d generals would send %s messages, past the limit of %d; use fewer generals or traitors",
			c, c.Generals, figure, maxMessages)
	}
	if c.Generals > MaxGenerals {
		return refuse("Generals", "%d generals are past the limit of %d", c.Generals, MaxGenerals)
	}
	return nil
}

// count is the number of messages when all are loyal and all links exist:
// (n-1) + (n-1)(n-2) + ..., one term for each round in which something is new.
// Where links are missing it is an estimate.
func (c Config) count() *big.Int {
	if len(c.Links) > 0 {
		return big.NewInt(2 * int64(len(c.Links)))
	}
	terms := min(c.M+1, 1000) // by then only the order of magnitude is shown
	if c.Algorithm == Signed {
		terms = min(terms, 2)
	}
	sum, term := new(big.Int), big.NewInt(1)
	for k := 1; k <= terms; k++ {
		sum.Add(sum, term.Mul(term, big.NewInt(int64(c.Generals-k))))
	}
	return sum
}
