// Package wire is the codec for peer messages, journal records and checkpoints.
//
// A value has exactly one encoding, so that equal values hash alike. Integers
// are varints of the least length, and byte strings follow their length.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that no encoder wrote.
var ErrMalformed = errors.New("malformed encoding")

// AppendUint appends an unsigned integer.
func AppendUint[T ~uint64](b []byte, v T) []byte { return binary.AppendUvarint(b, uint64(v)) }

// AppendInt appends a signed integer.
func AppendInt[T ~int | ~int64](b []byte, v T) []byte { return binary.AppendVarint(b, int64(v)) }

// AppendCount appends the number of items that follow.
func AppendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

// AppendBytes appends a byte string and its length.
func AppendBytes[T ~[]byte | ~string](b []byte, v T) []byte {
	return append(AppendCount(b, len(v)), v...)
}

// AppendList appends byte strings and their number.
func AppendList(b []byte, list [][]byte) []byte {
	b = AppendCount(b, len(list))
	for _, v := range list {
		b = AppendBytes(b, v)
	}
	return b
}

// AppendBool appends a truth value.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// A Reader takes values off the front of a slice. After the first fault it
// returns zeros, so a decoder checks only once, with End.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads from b. The byte strings that it returns point into b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Fail marks the input as malformed, for a decoder that finds a value out of range.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Require fails the reader unless ok, which it returns.
func (r *Reader) Require(ok bool) bool {
	if !ok {
		r.Fail()
	}
	return ok
}

// Failed reports whether there has been a fault.
func (r *Reader) Failed() bool { return r.failed }

// End returns ErrMalformed unless all of the input, and no more, was read.
func (r *Reader) End() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || n > 1 && r.rest[n-1] == 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// CounterLimit is far above any real term or index, so that adding to one cannot overflow.
const CounterLimit = 1 << 62

// ReadCounter reads a term, an index, or any number that only ever grows by small
// steps. One that is not below CounterLimit is a fault.
func ReadCounter[T ~uint64](r *Reader) T {
	if n := r.Uint(); r.Require(n < CounterLimit) {
		return T(n)
	}
	return 0
}

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	zigzag := r.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Count reads the number of items that follow. Each takes at least a byte, so
// a count beyond the rest of the input is a fault.
func (r *Reader) Count() int { return r.CountOf(1) }

// CountOf is Count for items that each take at least so many bytes.
func (r *Reader) CountOf(bytes int) int {
	n := r.Uint()
	if n > uint64(len(r.rest)/bytes) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Fixed(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads a truth value.
func (r *Reader) Bool() bool {
	b := r.Byte()
	if b > 1 {
		r.Fail()
	}
	return b == 1
}

// Bytes reads a byte string. An empty one is nil.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Count()) }

// List reads byte strings. More than limit of them are a fault.
func (r *Reader) List(limit int) [][]byte {
	n := r.Count()
	if n > limit {
		r.Fail()
		return nil
	}
	list := make([][]byte, n)
	for i := range list {
		list[i] = r.Bytes()
	}
	return list
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Fixed(len(r.rest)) }

// Fill reads a value of fixed length, such as a digest, into b. A fault leaves b as it was.
func (r *Reader) Fill(b []byte) { copy(b, r.Fixed(len(b))) }

// Fixed reads n bytes that have no length before them. It returns nil if there are fewer.
func (r *Reader) Fixed(n int) []byte {
	if n > len(r.rest) {
		r.Fail()
		return nil
	}
	if n == 0 {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}
