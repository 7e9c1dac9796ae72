// Package snow is the family of Team Rocket and others, "Scalable and Probabilistic
// Leaderless BFT Consensus through Metastability" (2019), apart from any network.
// Each step adds one idea to the last: [Slush], [Snowflake], [Snowball].
//
// A node polls K others, drawn by stake. A colour that has Alpha of the answers wins the poll.
package snow

// Params are a network's.
type Params struct {
	K, Alpha int
	// Beta is the number of wins in a row that decide.
	Beta int
}

var (
	// Deployed are the defaults of AvalancheGo.
	Deployed = Params{K: 20, Alpha: 15, Beta: 20}
	// Small have the paper's first Beta, and so take half the polls. K is no smaller,
	// or one member of three would win a poll for its colour once in 300.
	Small = Params{K: 20, Alpha: 15, Beta: 11}
)

// A Poll is the outcome of one: a winner, if Won.
type Poll[C comparable] struct {
	Winner C
	Won    bool
}

// Count finds the winner among a poll's answers. Those that did not come count for no colour.
func Count[C comparable](p Params, answers []C) Poll[C] {
	// A winner has over half of the answers, so it is among the first half.
	for _, colour := range answers[:max(0, len(answers)-p.Alpha+1)] {
		n := 0
		for _, other := range answers {
			if other == colour {
				n++
			}
		}
		if n >= p.Alpha {
			return Poll[C]{colour, true}
		}
	}
	return Poll[C]{}
}

// Slush adopts each winner. It never knows when to stop, and bears no liar.
type Slush[C comparable] struct{ Preference C }

// Record takes a poll.
func (s *Slush[C]) Record(poll Poll[C]) {
	if poll.Won {
		s.Preference = poll.Winner
	}
}

// Snowflake also counts its colour's wins in a row, and decides on enough of them.
type Snowflake[C comparable] struct {
	Slush[C]
	streak int
}

// Record takes a poll.
func (s *Snowflake[C]) Record(poll Poll[C]) {
	// A poll with no winner ends the streak too. Otherwise each side of a split
	// network would gather its wins in time, and both would decide.
	if !poll.Won || poll.Winner != s.Preference {
		s.streak = 0
	}
	if s.Slush.Record(poll); poll.Won {
		s.streak++
	}
}

// Decision returns the colour that has the streak, and whether that is long enough.
func (s *Snowflake[C]) Decision(p Params) (C, bool) { return s.Preference, s.streak >= p.Beta }

// Snowball decides as Snowflake does, but prefers the colour with the most wins ever, so one poll cannot turn it.
type Snowball[C comparable] struct {
	Preference C
	flake      Snowflake[C]
	wins       map[C]int
}

// Record takes a poll.
func (s *Snowball[C]) Record(poll Poll[C]) {
	if s.flake.Record(poll); !poll.Won {
		return
	}
	if s.wins == nil {
		s.wins = map[C]int{}
	}
	if s.wins[poll.Winner]++; s.wins[poll.Winner] > s.wins[s.Preference] {
		s.Preference = poll.Winner
	}
}

// Decision returns the colour that has the streak, and whether that is long enough.
func (s *Snowball[C]) Decision(p Params) (C, bool) { return s.flake.Decision(p) }

// Untried reports whether no colour has won yet.
func (s *Snowball[C]) Untried() bool { return len(s.wins) == 0 }
