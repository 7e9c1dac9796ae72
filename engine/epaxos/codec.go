package epaxos

import (
	"fmt"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/wire"
)

// A message is its kind, and then its fields in order. A vector has one number
// for each member, and no length.
const (
	kindPreAccept byte = iota + 1
	kindPreAcceptOK
	kindAccept
	kindAcceptOK
	kindCommit
	kindRecover
	kindRecoverOK
	kindValidate
	kindValidateOK
	kindWaiting
	kindRefusal
	kindHeartbeat
	kindFetch
	kindDecisions
	kindForgotten
	kindForward
)

func (m preAccept) Append(b []byte) []byte {
	return appendValue(appendID(append(b, kindPreAccept), m.id), m.value)
}

func (m preAcceptOK) Append(b []byte) []byte {
	return appendVector(appendID(append(b, kindPreAcceptOK), m.id), m.deps)
}

func (m accept) Append(b []byte) []byte {
	return appendValue(appendHead(b, kindAccept, m.id, m.ballot), m.value)
}

func (m acceptOK) Append(b []byte) []byte { return appendHead(b, kindAcceptOK, m.id, m.ballot) }

func (m commit) Append(b []byte) []byte {
	return appendValue(appendID(append(b, kindCommit), m.id), m.value)
}

func (m recoverRequest) Append(b []byte) []byte { return appendHead(b, kindRecover, m.id, m.ballot) }

func (m recoverOK) Append(b []byte) []byte {
	b = wire.AppendUint(appendHead(b, kindRecoverOK, m.id, m.ballot), m.voted)
	return appendValue(append(b, byte(m.phase)), m.value)
}

func (m validate) Append(b []byte) []byte {
	return appendValue(appendHead(b, kindValidate, m.id, m.ballot), m.value)
}

func (m validateOK) Append(b []byte) []byte {
	b = wire.AppendCount(wire.AppendBool(appendHead(b, kindValidateOK, m.id, m.ballot), m.invalid), len(m.conflicts))
	for _, other := range m.conflicts {
		b = appendID(b, other)
	}
	return b
}

func (m waiting) Append(b []byte) []byte {
	return wire.AppendUint(appendID(append(b, kindWaiting), m.id), m.support)
}

func (m refusal) Append(b []byte) []byte { return appendHead(b, kindRefusal, m.id, m.ballot) }

func (m heartbeat) Append(b []byte) []byte {
	return wire.AppendBool(wire.AppendUint(appendProgress(append(b, kindHeartbeat), m.progress), m.hears), m.quorate)
}

func (m fetch) Append(b []byte) []byte { return appendProgress(append(b, kindFetch), m.progress) }

func (m decisions) Append(b []byte) []byte {
	b = wire.AppendCount(append(b, kindDecisions), len(m.commits))
	for _, c := range m.commits {
		b = appendValue(appendID(b, c.id), c.value)
	}
	return wire.AppendBool(b, m.last)
}

func (m forgotten) Append(b []byte) []byte { return wire.AppendUint(append(b, kindForgotten), m.upTo) }

func (m forward) Append(b []byte) []byte { return append(append(b, kindForward), m.batch...) }

func appendHead(b []byte, kind byte, i id, bal ballot) []byte {
	return wire.AppendUint(appendID(append(b, kind), i), bal)
}

func appendID(b []byte, i id) []byte {
	return wire.AppendUint(append(b, byte(i.coordinator)), i.number)
}

func appendVector(b []byte, v vector) []byte {
	for _, n := range v {
		b = wire.AppendUint(b, n)
	}
	return b
}

func appendOptional(b []byte, v vector) []byte { return appendVector(wire.AppendBool(b, v != nil), v) }

func appendValue(b []byte, v value) []byte {
	return wire.AppendBytes(appendOptional(b, v.deps), v.batch)
}

func appendProgress(b []byte, p progress) []byte {
	return appendVector(wire.AppendUint(b, p.index), p.decided)
}

// A codec reads for an epoch of so many members.
type codec int

func (p *epaxos) codec() codec { return codec(len(p.cfg.Weights)) }

func (c codec) decode(from engine.ID, b []byte) (engine.Message, error) {
	in := c.reader(b)
	var m engine.Message
	if kind := in.Byte(); kind <= kindRefusal {
		m = in.aboutInstance(kind, from)
	} else {
		m = in.other(kind)
	}
	if err := in.End(); err != nil {
		return nil, fmt.Errorf("epaxos: %w", err)
	}
	return m, nil
}

func (in reader) aboutInstance(kind byte, from engine.ID) engine.Message {
	switch i := in.id(); kind {
	case kindPreAccept:
		m := preAccept{i, in.value(i)}
		in.Require(m.batch != nil && from == i.coordinator)
		return m
	case kindPreAcceptOK:
		return preAcceptOK{i, in.deps(i)}
	case kindAccept:
		m := accept{i, in.ballot(), in.value(i)}
		in.Require(from == m.ballot.owner(i) && (m.ballot == 0 || m.isWhole()))
		return m
	case kindAcceptOK:
		return acceptOK{i, in.ballot()}
	case kindCommit:
		return commit{i, in.value(i)}
	case kindRecover:
		m := recoverRequest{i, in.ballot()}
		in.Require(m.ballot > 0 && from == m.ballot.owner(i))
		return m
	case kindRecoverOK:
		m := recoverOK{i, in.ballot(), in.ballot(), phase(in.Byte()), in.value(i)}
		in.Require(m.ballot > 0 && m.voted <= m.ballot && m.phase < committed && m.isWhole())
		in.Require(m.phase != preAccepted || !m.isNop())
		return m
	case kindValidate:
		m := validate{i, in.ballot(), in.value(i)}
		in.Require(m.ballot > 0 && from == m.ballot.owner(i) && m.batch != nil)
		return m
	case kindValidateOK:
		m := validateOK{i, in.ballot(), in.Bool(), make([]id, in.Count())}
		for k := range m.conflicts {
			m.conflicts[k] = in.id()
		}
		return m
	case kindWaiting:
		return waiting{i, engine.Weight(in.Uint())}
	case kindRefusal:
		return refusal{i, in.ballot()}
	}
	in.Fail()
	return nil
}

func (in reader) other(kind byte) engine.Message {
	switch kind {
	case kindHeartbeat:
		return heartbeat{in.progress(), quorum.Set(in.Uint()), in.Bool()}
	case kindFetch:
		return fetch{in.progress()}
	case kindDecisions:
		count := in.Count()
		in.Require(count <= fetchCommits)
		commits := make([]commit, min(count, fetchCommits))
		for k := range commits {
			i := in.id()
			commits[k] = commit{i, in.value(i)}
		}
		return decisions{commits, in.Bool()}
	case kindForgotten:
		return forgotten{wire.ReadCounter[engine.Index](in.Reader)}
	case kindForward:
		m := forward{in.Rest()}
		in.Require(m.batch != nil)
		return m
	}
	in.Fail()
	return nil
}

type reader struct {
	*wire.Reader
	members int
}

func (c codec) reader(b []byte) reader { return reader{wire.NewReader(b), int(c)} }

func (in reader) id() id {
	i := id{engine.ID(in.Byte()), wire.ReadCounter[number](in.Reader)}
	if int(i.coordinator) >= in.members || i.number == 0 {
		in.Fail()
		return id{}
	}
	return i
}

func (in reader) ballot() ballot {
	b := wire.ReadCounter[ballot](in.Reader)
	in.Require(b == 0 || b.round() > 0 && int(b.owner(id{})) < in.members)
	return b
}

func (in reader) vector() vector {
	v := make(vector, in.members)
	for c := range v {
		v[c] = wire.ReadCounter[number](in.Reader)
	}
	return v
}

func (in reader) deps(of id) vector {
	v := in.vector()
	in.Require(v[of.coordinator] == of.number-1)
	return v
}

func (in reader) optionalDeps(of id) vector {
	if !in.Bool() {
		return nil
	}
	return in.deps(of)
}

func (in reader) value(of id) value {
	v := value{in.optionalDeps(of), in.Bytes()}
	in.Require(!v.isNop() || v.batch == nil)
	return v
}

func (in reader) progress() progress {
	return progress{wire.ReadCounter[engine.Index](in.Reader), in.vector()}
}
