package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/quorum"
	"github.com/synod/synod/internal/tomlfile"
)

// The limits of a scenario.
const (
	MaxTime = time.Hour
	// MaxSeed is the largest whole number of TOML.
	MaxSeed uint64 = math.MaxInt64
	// MaxCalls bounds the calls of all clients together, repeats included.
	MaxCalls  = 200_000
	MaxFaults = 10_000

	maxWeight     = 1 << 32
	maxTimes      = 1000
	maxChunkBytes = 16 << 20
	maxClockRate  = 100
)

// Rules holds what a scenario is checked against.
type Rules struct {
	// Engine, if set, takes the place of the scenario's own.
	Engine   string
	Protocol func(name string) (engine.Protocol, error)
	// Request says what is wrong with a request.
	Request func(do string) error
	// Keys says that the workload knows of idempotency keys.
	Keys bool
}

// Load reads and checks a scenario file. What it leaves out is as in [Default].
func Load(path string, rules Rules) (*Plan, error) {
	p := Default()
	file, err := tomlfile.Load(path, p)
	if err != nil {
		return nil, err
	}
	return p, p.check(file, rules)
}

// Decode is Load for a scenario in memory. Errors call it name.
func Decode(name string, content []byte, rules Rules) (*Plan, error) {
	p := Default()
	file, err := tomlfile.Decode(name, content, p)
	if err != nil {
		return nil, err
	}
	return p, p.check(file, rules)
}

// A checker keeps the first thing that it finds wrong with a plan.
type checker struct {
	*Plan
	file *tomlfile.File
	err  error
}

func (c *checker) require(ok bool, key, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = c.file.Errorf(key, format, args...)
	}
}

func (c *checker) accept(key string, err error) { c.require(err == nil, key, "%w", err) }

func (p *Plan) check(file *tomlfile.File, rules Rules) error {
	c := &checker{Plan: p, file: file}
	c.require(!reflect.DeepEqual(p, Default()), "", "the scenario is empty; add a [[fault]] or a [[client]]")
	protocol, err := rules.Protocol(cmp.Or(rules.Engine, p.Engine))
	if c.accept("engine", err); c.err != nil {
		return c.err
	}
	if c.accept("members", CheckSize(protocol, p.Members)); c.err != nil {
		return c.err
	}
	c.require(quorum.Suits(protocol.Model(1), p.Weights), "weights", "%s counts members, not weight; give every voter the same weight", protocol.Name())
	if c.require(0 <= p.Spares && p.Spares <= engine.MaxMembers-p.Members, "spares", "there can be 0 to %d spares", engine.MaxMembers-p.Members); c.err != nil {
		return c.err
	}
	p.Engine = protocol.Name()
	c.checkMembers()
	c.checkLiars()
	c.checkSurroundings()
	c.checkTuning()
	c.require(len(p.Faults) <= MaxFaults, "fault", "there are more faults than the limit of %d", MaxFaults)
	triggers := append(slices.Clone(moments), OnChange)
	for _, b := range Branches(protocol) {
		triggers = append(triggers, Trigger(b))
	}
	for i := range p.Faults {
		key, f := fmt.Sprintf("fault.%d.", i), &p.Faults[i]
		if f.Kind == Switch && len(f.Members) == 0 {
			f.Members = []Target{Leader}
		}
		if c.checkFault(key, f, triggers); f.Kind.IsChange() {
			c.checkChange(key, f, rules)
		}
	}
	c.checkClients(rules)
	return c.err
}

func (c *checker) checkMembers() {
	weights := c.AllWeights()
	c.require(len(weights) == c.Members, "weights", "there are %d weights for %d members; give one for each", len(weights), c.Members)
	c.require(slices.Max(weights) > 0 && slices.Max(weights) <= maxWeight, "weights", "the largest weight must be from 1 to %d", maxWeight)
	written := c.Regions
	c.Regions = nil
	regions := map[string][]Target{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key, region := "regions."+name, Target(word([]byte(name)))
		taken := c.Places(region) != nil || regions[string(region)] != nil || slices.Contains([]Target{Leader, Follower, It, Others}, region)
		c.require(!taken, key, "%q already means something else; give the region another name", name)
		c.require(len(written[name]) > 0, key, "the region %q has no members", name)
		for _, t := range written[name] {
			c.require(t != All && c.Places(t) != nil, key, "there is no member %q; they are n1 to %s", t, Name(c.Machines()-1))
		}
		regions[string(region)] = written[name]
	}
	if len(regions) > 0 {
		c.Regions = regions
	}
}

func (c *checker) checkTargets(key string, targets []Target, words ...Target) {
	for _, t := range targets {
		if !slices.Contains(words, t) && c.Places(t) == nil {
			c.require(false, key, "there is no member or region %q; use n1 to %s, a region, or one of: %s",
				t, Name(c.Machines()-1), list(append(words, All)))
		}
	}
}

func (c *checker) checkChance(key string, chance float64) {
	c.require(0 <= chance && chance <= 1, key, "a chance is from 0 to 1, not %v", chance)
}

func (c *checker) checkSurroundings() {
	c.checkChance("network.loss", c.Network.Loss)
	c.checkChance("network.duplicate", c.Network.Duplicate)
	c.checkChance("network.reorder", c.Network.Reorder)
	c.checkChance("host.busy", c.Host.Busy)
	c.checkSpeed("network.", c.Network.Speed)
	for i, l := range c.Links {
		key := fmt.Sprintf("link.%d.", i)
		c.require(len(l.Between) > 0 && len(l.And) > 0, key+"between", `a link needs its ends, as in between = ["n1"] and and = ["all"]`)
		c.checkTargets(key+"between", l.Between)
		c.checkTargets(key+"and", l.And)
		c.checkSpeed(key, l.Speed)
	}
}

func (c *checker) checkSpeed(key string, s Speed) {
	c.require(s.BytesPerSecond >= 0, key+"bytes_per_second", "bytes_per_second cannot be negative; leave it out for no limit")
}

func (c *checker) checkTuning() {
	t := c.Tuning
	c.require(t.Timeout.D() >= time.Millisecond && t.Timeout.D() <= time.Minute, "tuning.timeout", "the timeout must be from 1ms to 1m")
	size := func(key string, value, least, most int64) {
		c.require(least <= value && value <= most, "tuning."+key, "%s must be from %d to %d", key, least, most)
	}
	size("batch_bytes", t.BatchBytes, 1, 1<<26)
	size("queue_length", t.QueueLength, 1, 1<<30)
	size("backlog_bytes", t.BacklogBytes, 1, 1<<30)
	size("segment_bytes", t.SegmentBytes, 1, 1<<30)
	size("retain_bytes", t.RetainBytes, 0, 1<<40)
	size("checkpoint_bytes", t.CheckpointBytes, 1, 1<<40)
	size("chunk_bytes", t.ChunkBytes, 1, maxChunkBytes)
}

func (c *checker) checkFault(key string, f *Fault, triggers []Trigger) {
	c.require(f.Kind != "", key+"kind", `a fault needs a kind, as in kind = "crash"`)
	c.require(len(f.Members) > 0, key+"members", `a fault needs its members, as in members = ["leader"]`)
	c.require(f.At <= c.Heal, key+"at", "this fault comes after heal = %q, when faults end; raise that", c.Heal)
	words := []Target{Leader, Follower}
	if f.When != "" {
		words = append(words, It, Others)
		if !slices.Contains(triggers, f.When) {
			c.require(false, key+"when", "%q is not a trigger; choose from: %s", f.When, list(triggers))
		}
	}
	c.checkTargets(key+"members", f.Members, words...)
	c.checkTargets(key+"peers", f.Peers, words...)
	if f.Kind.IsLie() {
		c.checkLie(key, f)
	}
	c.require(0 <= f.Times && f.Times <= maxTimes, key+"times", "times must be from 1 to %d", maxTimes)
	c.require(f.When != "" || f.After == 0 && f.Times == 0, key+"when", "after and times need a trigger; add when")
	c.require(f.For == 0 || !f.Forever, key+"for", "a fault lasts for a time or for ever; remove one of the two")

	// A setting that does nothing is a misunderstanding, which a run would not reveal.
	setting := func(name string, given, allowed, needed bool) {
		c.require(allowed || !given, key+name, "%s means nothing to a fault of kind %q; remove it", name, f.Kind)
		c.require(given || !needed, key+name, "a fault of kind %q needs its %s", f.Kind, name)
	}
	delays, rated := f.Kind == Delay || f.Kind == SlowDisk || f.Kind == SlowApply, slices.Contains([]Kind{Lossy, Drift, Replay, Forge}, f.Kind)
	setting("for", f.For != 0, f.Kind.Lasts(), false)
	setting("forever", f.Forever, f.Kind.Lasts(), false)
	setting("peers", len(f.Peers) > 0, f.Kind.OfLinks() || slices.Contains([]Kind{Disconnect, Silent, Flood}, f.Kind), false)
	setting("direction", f.Direction != "", f.Kind.OfLinks(), false)
	setting("only", len(f.Only) > 0, f.Kind.OfLinks() || f.Kind == Silent, false)
	setting("delay", f.Delay != 0, delays, delays)
	setting("rate", f.Rate != 0, rated || f.Kind == FailingDisk || f.Kind == Silent, rated)
	setting("by", f.By != "", f.Kind == Replace, false)
	setting("weight", f.Weight != 0, f.Kind == Add || f.Kind == Replace, false)
	setting("engine", f.Engine != "", f.Kind == Switch, false)
	setting("file", f.File != "", f.Kind == Corrupt, false)
	if f.Kind == Drift {
		c.require(1.0/maxClockRate <= f.Rate && f.Rate <= maxClockRate, key+"rate", "a clock's rate must be from %v to %v", 1.0/maxClockRate, maxClockRate)
	} else {
		c.checkChance(key+"rate", f.Rate)
	}
	for i, kind := range f.Only {
		f.Only[i] = word([]byte(kind))
	}
	if f.File != "" {
		c.accept(key+"file", oneOf(&f.File, []byte(f.File), "journal", "checkpoint", "identity"))
	}
}

func (c *checker) checkClients(rules Rules) {
	calls := 0
	for i, client := range c.Clients {
		key := fmt.Sprintf("client.%d.", i)
		c.require(len(client.Requests) > 0, key+"requests", `a client needs requests, as in requests = ["put x", "get x"]`)
		c.require(rules.Keys || client.Retry != WithKey, key+"retry", "only the key-value store knows of idempotency keys; choose never or blind")
		if client.Gateway {
			c.require(rules.Keys, key+"gateway", "only the key-value store has gateways")
			c.require(client.Member == "" && client.Retry == "" && !slices.ContainsFunc(client.Requests, func(r Request) bool { return r.Member != "" }),
				key+"gateway", "a gateway chooses the members and does the retrying; leave out member, retry and each @MEMBER")
		}
		if client.Member != "" {
			c.checkTargets(key+"member", []Target{client.Member}, Leader, Follower)
		}
		for j, r := range client.Requests {
			key := fmt.Sprintf("%srequests.%d", key, j)
			c.accept(key, rules.Request(r.Do))
			if r.Member != "" {
				c.checkTargets(key, []Target{r.Member}, Leader, Follower)
			}
		}
		if calls += len(client.Requests); client.Every != 0 {
			calls += int(c.Heal / client.Every)
		}
		c.require(calls <= MaxCalls, key+"every", "the clients would make more than the limit of %d calls; call less often, or heal sooner", MaxCalls)
	}
}
