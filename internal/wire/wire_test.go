package wire

import (
	"bytes"
	"errors"
	"math"
	"testing"
)

type sample struct {
	unsigned uint64
	signed   int64
	truth    bool
	text     []byte
}

func (s sample) encode() []byte {
	return AppendBytes(AppendBool(AppendInt(AppendUint(nil, s.unsigned), s.signed), s.truth), s.text)
}

func decode(b []byte) (sample, error) {
	r := NewReader(b)
	s := sample{unsigned: r.Uint(), signed: r.Int(), truth: r.Bool(), text: r.Bytes()}
	return s, r.End()
}

func FuzzValuesSurvive(f *testing.F) {
	f.Add(uint64(0), int64(0), false, []byte(nil))
	f.Add(uint64(math.MaxUint64), int64(math.MinInt64), true, []byte("text"))
	f.Add(uint64(128), int64(math.MaxInt64), true, make([]byte, 300))
	f.Fuzz(func(t *testing.T, unsigned uint64, signed int64, truth bool, text []byte) {
		got, err := decode(sample{unsigned, signed, truth, text}.encode())
		if err != nil || got.unsigned != unsigned || got.signed != signed || got.truth != truth || !bytes.Equal(got.text, text) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzOnlyOneEncodingIsAccepted(f *testing.F) {
	f.Add(sample{1, -1, true, []byte("x")}.encode())
	f.Add([]byte{0x80, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, b []byte) {
		if s, err := decode(b); err == nil && !bytes.Equal(s.encode(), b) {
			t.Fatalf("%x was read as %v, which encodes as %x", b, s, s.encode())
		}
	})
}

func TestMalformedInput(t *testing.T) {
	for name, b := range map[string][]byte{
		"empty":             nil,
		"padded integer":    {0x80, 0, 0, 0, 0},
		"overlong integer":  append(bytes.Repeat([]byte{0xff}, 10), 1, 0, 0, 0),
		"third truth value": {0, 0, 2, 0},
		"length too great":  {0, 0, 0, 2, 'x'},
		"bytes left over":   {0, 0, 0, 0, 0},
	} {
		if _, err := decode(b); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCountersStopShortOfTheLimit(t *testing.T) {
	r := NewReader(AppendUint(AppendUint(nil, uint64(CounterLimit-1)), uint64(CounterLimit)))
	if n := ReadCounter[uint64](r); n != CounterLimit-1 || r.Failed() {
		t.Errorf("the highest counter was read as %d; failed: %t", n, r.Failed())
	}
	if n := ReadCounter[uint64](r); n != 0 || !r.Failed() {
		t.Errorf("the limit was read as %d; failed: %t", n, r.Failed())
	}
}
