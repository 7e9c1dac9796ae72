package kv

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/synod/synod/internal/wire"
	"github.com/synod/synod/machine"
)

// maxCounter is beyond any real revision or version, and leaves them room to grow.
const maxCounter = 1 << 62

var errDamaged = errors.New("the store's snapshot is malformed")

// Restore replaces the state with a snapshot's, or fails and changes nothing.
// Watchers go on from where they were, unless that has been compacted.
func (s *Store) Restore(r io.Reader) error {
	restored, err := readSnapshot(bufio.NewReader(r))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches.jump(s.revision, restored.revision)
	s.state = *restored
	s.reviewWatchers()
	return nil
}

// A restorer builds a state, and refuses whatever would break its invariants.
type restorer struct {
	state
	lastKey string
	lastMod int64
}

func readSnapshot(in *bufio.Reader) (*state, error) {
	var (
		s     restorer
		frame []byte
	)
	for last := section(0); last != sectionEnd; {
		var err error
		if frame, err = readFrame(in, frame); err != nil {
			return nil, err
		}
		r := wire.NewReader(frame)
		next := section(r.Byte())
		if next < last || (last == 0) != (next == sectionHead) {
			return nil, errDamaged
		}
		if last = next; next == sectionHead {
			if version := r.Uint(); version != snapshotVersion {
				return nil, fmt.Errorf("the store's snapshot has format %d, and this program reads only %d; run a newer one", version, snapshotVersion)
			}
		}
		if !s.read(next, r) || r.End() != nil {
			return nil, fmt.Errorf("%w, in section %d", errDamaged, next)
		}
	}
	if _, err := in.ReadByte(); err == nil {
		return nil, errDamaged
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &s.state, nil
}

func readFrame(in *bufio.Reader, scratch []byte) ([]byte, error) {
	frame := slices.Grow(scratch[:0], 4)[:4]
	_, err := io.ReadFull(in, frame)
	if length := int(binary.LittleEndian.Uint32(frame)); err == nil {
		if length > maxFrame {
			return nil, errDamaged
		}
		frame = slices.Grow(frame[:0], length)[:length]
		_, err = io.ReadFull(in, frame)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: it is cut short", errDamaged)
	}
	return frame, err
}

func (s *restorer) read(in section, r *wire.Reader) (valid bool) {
	switch in {
	case sectionHead:
		return s.readHead(r)
	case sectionLease:
		return s.readLease(r)
	case sectionBase:
		return s.addBase(readPair(r))
	case sectionEvent:
		return s.addEvent(readPair(r))
	case sectionTally:
		t := tally{member: machine.MemberID(r.Uint()), entries: r.Uint(), total: time.Duration(r.Int())}
		s.tallies = append(s.tallies, t)
		return t.total > 0 && (len(s.tallies) == 1 || s.tallies[len(s.tallies)-2].member < t.member)
	case sectionMark:
		return s.readMark(r)
	case sectionReceipt:
		return s.readReceipt(r)
	case sectionEra:
		s.sessions.era = Era(r.Uint())
		return s.sessions.era < maxCounter
	case sectionSession:
		return s.sessions.readBatch(r)
	case sectionAccounts, sectionUser, sectionRole, sectionPermission, sectionToken, sectionAlarm:
		return s.readAdmin(in, r)
	case sectionWish:
		w := wish{machine.MemberID(r.Uint()), int(r.Int())}
		s.wishes = append(s.wishes, w)
		return w.bytes > 0 && (len(s.wishes) == 1 || s.wishes[len(s.wishes)-2].member < w.member)
	}
	return in == sectionEnd
}

func (s *restorer) readHead(r *wire.Reader) bool {
	s.revision, s.compacted, s.firstPosition = r.Int(), r.Int(), machine.Position(r.Uint())
	s.history.floor, s.lastMod = s.compacted, max(s.compacted, 1)
	for _, limit := range s.limits.replicated() {
		if *limit = int(r.Int()); *limit < 0 {
			return false
		}
	}
	return s.firstPosition < maxCounter/2 && 1 <= s.revision && s.revision < maxCounter && neverCompacted <= s.compacted && s.compacted <= s.revision
}

func (s *restorer) readLease(r *wire.Reader) bool {
	l := newLease(r.Int(), r.Int(), machine.Position(r.Uint()))
	for range r.Count() {
		l.votes = append(l.votes, machine.MemberID(r.Uint()))
	}
	if l.id == 0 || s.lease(l.id) != nil || l.ttl < minTTL || l.ttl > maxTTL || l.generation >= maxCounter || !slices.IsSorted(l.votes) {
		return false
	}
	s.leases.Set(l)
	return true
}

// readPair returns a pair that points into the frame.
func readPair(r *wire.Reader) pair {
	p := pair{create: r.Int(), version: r.Int(), lease: r.Int(), mod: r.Int(), key: asString(r.Bytes()), value: r.Bytes()}
	if !p.valid() {
		r.Fail()
	}
	return p
}

func (s *restorer) addBase(p pair) bool {
	if p.key <= s.lastKey || p.version == 0 || p.mod >= s.compacted {
		return false
	}
	// No read goes back before this record, so it needs no place in the history.
	r := newRecord(p, 0)
	s.newest.Set(r)
	s.account(event{record: r})
	s.lastKey = r.Key()
	return true
}

func (s *restorer) addEvent(p pair) bool {
	if p.mod < s.lastMod || p.mod > s.revision {
		return false
	}
	s.change(p.key, func(record) pair { return p })
	s.lastMod = p.mod
	return true
}

func (s *restorer) readMark(r *wire.Reader) bool {
	member, m := machine.MemberID(r.Uint()), mark{machine.Position(r.Uint()), time.Duration(r.Int())}
	i := slices.IndexFunc(s.tallies, func(t tally) bool { return t.member == member })
	if i < 0 {
		return false
	}
	t := &s.tallies[i]
	if t.markOf(m.generation) != len(t.marks) || m.total < 0 || m.total > t.total {
		return false
	}
	t.marks = append(t.marks, m)
	return true
}

func (s *restorer) readReceipt(r *wire.Reader) bool {
	var request digest
	key := string(r.Bytes())
	r.Fill(request[:])
	revision, result := r.Int(), r.Bytes()
	if key == "" || s.receipts.byKey[key] != nil {
		return false
	}
	s.receipts.add(key, request, result, revision, &s.limits)
	return true
}
