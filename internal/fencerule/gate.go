// Package fencerule is the rule by which a resource admits fencing tokens. It
// has no goroutine, disk or clock, so the simulator can run it as it is.
package fencerule

import "errors"

// ErrClosed is the answer of a guard that admits nothing any more.
var ErrClosed = errors.New("the fence is closed")

// A Verdict is what a request must do.
type Verdict uint8

const (
	// Refuse means that a higher token has been seen. That is final.
	Refuse Verdict = iota
	// Wait means that effects of a lower token are running. Ask again after a Leave.
	Wait
	// Admit means that the effect may run, and must be followed by Leave.
	Admit
)

// A Gate stands before one resource. Effects of different tokens never overlap,
// and their tokens never fall. The zero Gate has seen no token.
//
// For that to hold across a restart, the caller makes Highest durable before an
// effect starts, and shows it to the new Gate with See.
type Gate[Token ~uint64] struct {
	highest Token
	inside  Token // of the effects that are running
	running int
}

// See remembers a token, and reports whether it is as high as any before it.
// It is never undone: that a token exists proves that lower ones have lost the
// lock, whatever becomes of its request.
func (g *Gate[Token]) See(t Token) bool {
	g.highest = max(g.highest, t)
	return t == g.highest
}

// Enter sees a token and judges its request. One that is told to wait leaves
// nothing else behind, and may give up without notice.
func (g *Gate[Token]) Enter(t Token) Verdict {
	if !g.See(t) {
		return Refuse
	}
	// An older effect has passed the check, and could still land after this one.
	if g.running > 0 && g.inside < t {
		return Wait
	}
	g.inside = t
	g.running++
	return Admit
}

// Leave ends an admitted effect, and reports whether it was the last one running.
func (g *Gate[Token]) Leave() (idle bool) {
	if g.running == 0 {
		panic("fencerule: Leave without Admit")
	}
	g.running--
	return g.running == 0
}

// Highest is the highest token seen.
func (g *Gate[Token]) Highest() Token { return g.highest }
