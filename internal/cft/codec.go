package cft

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/wire"
)

// ReadIndex reads an index.
func ReadIndex(in *wire.Reader) engine.Index { return wire.ReadCounter[engine.Index](in) }

// Header begins a message with its kind and its term.
func Header[T ~uint64](b []byte, kind byte, term T) []byte {
	return wire.AppendUint(append(b, kind), term)
}

// Append appends the run's wire form to b.
func (r Run) Append(b []byte) []byte {
	b = wire.AppendCount(wire.AppendUint(wire.AppendUint(b, r.After), r.Commit), len(r.Entries))
	for _, e := range r.Entries {
		b = wire.AppendBytes(wire.AppendUint(b, e.Stamp), e.Batch)
	}
	return b
}

func (r Run) String() string {
	return fmt.Sprintf("after=%d entries=%d commit=%d", r.After, len(r.Entries), r.Commit)
}

// ReadRun reads a run whose stamps are from lowest to highest.
func ReadRun(in *wire.Reader, lowest, highest Stamp) Run {
	r := Run{After: ReadIndex(in), Commit: ReadIndex(in)}
	n := in.Count()
	if n > tailEntries {
		in.Fail()
		return r
	}
	r.Entries = make([]Entry, n)
	for i := range r.Entries {
		e := Entry{Stamp(in.Uint()), in.Bytes()}
		in.Require(lowest <= e.Stamp && e.Stamp <= highest)
		r.Entries[i] = e
	}
	return r
}

// Append appends the piece's wire form to b.
func (p Piece) Append(b []byte) []byte {
	return wire.AppendBool(wire.AppendUint(p.Run.Append(b), p.Last), p.Forgotten)
}

func (p Piece) String() string {
	if p.Forgotten {
		return fmt.Sprintf("forgotten=%d", p.After)
	}
	return fmt.Sprintf("%v last=%d", p.Run, p.Last)
}

// ReadPiece reads a piece. Its stamps may be of any term, since its sender may
// have learnt of entries that were committed after its own.
func ReadPiece(in *wire.Reader) Piece {
	p := Piece{ReadRun(in, 0, wire.CounterLimit-1), ReadIndex(in), in.Bool()}
	in.Require(p.Commit <= p.Last && p.Last <= p.Commit+maxSpan && (len(p.Entries) == 0 || p.End() <= p.Last))
	return p
}

// Append appends the beat's wire form to b.
func (t Beat) Append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendUint(b, t.Round), t.Commit)
	return wire.AppendBool(wire.AppendUint(b, t.Due), t.Remind)
}

func (t Beat) String() string {
	return fmt.Sprintf("round=%d commit=%d due=%d", t.Round, t.Commit, t.Due)
}

// ReadBeat reads a beat.
func ReadBeat(in *wire.Reader) Beat {
	return Beat{Round(in.Uint()), ReadIndex(in), ReadIndex(in), in.Bool()}
}

// Append appends the echo's wire form to b.
func (e Echo) Append(b []byte) []byte { return wire.AppendUint(wire.AppendUint(b, e.Round), e.Commit) }

func (e Echo) String() string { return fmt.Sprintf("round=%d commit=%d", e.Round, e.Commit) }

// ReadEcho reads an echo.
func ReadEcho(in *wire.Reader) Echo { return Echo{Round(in.Uint()), ReadIndex(in)} }
