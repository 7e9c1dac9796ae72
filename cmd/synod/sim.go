package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/sim/plan"
	"github.com/synod/synod/internal/sim/search"
	"github.com/synod/synod/internal/sim/store"
	"github.com/synod/synod/internal/sim/world"
)

// defaultSeeds is a few seconds' worth.
const defaultSeeds = 100

// A simulation is one call of synod sim.
type simulation struct {
	cmd *cobra.Command

	engine                        string
	members, liars                int
	seed                          uint64
	seeds                         search.Range
	limit                         time.Duration
	save, page                    string
	asJSON, trace, noShrink, list bool
	gateway                       bool

	subject world.Subject
	// scenario is what the user called it, or empty if plans are drawn at random.
	scenario string
	draw     func(seed uint64) *plan.Plan
}

func simCommand() *cobra.Command {
	s := &simulation{seeds: search.Range{First: 1, Count: defaultSeeds}}
	s.cmd = &cobra.Command{
		Use:   "sim [SCENARIO]",
		Short: "Run a cluster in the simulator, under faults, and judge it",
		Long: "Runs whole members, with the real store, on simulated networks, disks and clocks.\n" +
			"Each seed stands for one cluster, its clients and its faults, and always gives the same run.\n" +
			"A failure is cut down to what matters, told as a story and saved as a scenario; it exits 1.\n" +
			"SCENARIO is a TOML file, or the name of a built-in one.",
		Example: "  synod sim --engine raft --seeds 1000\n" +
			"  synod sim --members 5 --seeds 5001-6000 --json\n" +
			"  synod sim --engine tendermint --members 4 --liars 2\n" +
			"  synod sim --seed 42 --report run.html\n" +
			"  synod sim split-brain",
		Args: arguments(0, 1, "a scenario"),
		RunE: action(func(_ *cobra.Command, args []string) error {
			// A run keeps a few MiB and allocates far more, so by default the collector would never rest.
			// More room than this saves no time.
			debug.SetGCPercent(400)
			debug.SetMemoryLimit(int64(1+runtime.GOMAXPROCS(0)) << 28)
			return s.run(args)
		}),
	}
	flags := s.cmd.Flags()
	flags.StringVar(&s.engine, "engine", "", "the engine's `NAME` (default: the scenario's, or "+defaultEngine+")")
	flags.IntVar(&s.members, "members", 0, "how many members (default: each seed draws a size that suits the engine)")
	flags.IntVar(&s.liars, "liars", 0, "how many members lie (default: as many as the engine bears)")
	flags.BoolVar(&s.gateway, "gateway", false, "send every client through a gateway (default: some clients, in some seeds)")
	flags.Var(&s.seeds, "seeds", "search seeds 1 to N, or a range such as 1001-2000")
	flags.DurationVar(&s.limit, "for", 0, "search for this long, as in 10m")
	flags.Uint64Var(&s.seed, "seed", 0, "run the one seed `S`")
	flags.Var(outputFlag{&s.save}, "save", "write the failure, or the one run, as a scenario to `FILE` (default for a failure: ENGINE-SEED.toml)")
	flags.Var(outputFlag{&s.page}, "report", "draw the failure, or the one run, as an HTML page in `FILE`")
	flags.BoolVar(&s.trace, "trace", false, "tell every message and change of state, in place of the story")
	flags.BoolVar(&s.noShrink, "no-shrink", false, "leave a failure as it was found")
	flags.BoolVar(&s.list, "list", false, "list the built-in scenarios")
	flags.BoolVar(&s.asJSON, "json", false, "print JSON")
	return s.cmd
}

func (s *simulation) given(flag string) bool { return s.cmd.Flags().Changed(flag) }

func (s *simulation) run(args []string) error {
	if s.list {
		return s.listScenarios()
	}
	if err := s.checkFlags(len(args) > 0); err != nil {
		return wrongCall{err}
	}
	var err error
	if len(args) > 0 {
		err = s.loadScenario(args[0])
	} else {
		err = s.chooseSpace()
	}
	if err != nil {
		return wrongCall{err}
	}
	if s.given("for") && !s.given("seeds") {
		s.seeds.Count = math.MaxUint64
	}
	if s.given("seeds") || s.given("for") || s.scenario == "" && !s.given("seed") {
		return s.search()
	}
	return s.runOne()
}

func (s *simulation) checkFlags(hasScenario bool) error {
	switch {
	case s.given("seed") && (s.given("seeds") || s.given("for")):
		return errors.New("--seed runs one seed, while --seeds and --for search many; give one or the other")
	case s.seed > plan.MaxSeed:
		return fmt.Errorf("--seed must be at most %d", plan.MaxSeed)
	case s.given("for") && s.limit <= 0:
		return errors.New("--for must be a time above zero, as in 10m")
	case hasScenario && s.given("members"):
		return errors.New("a scenario sets its own members; leave out --members, or edit the scenario")
	case hasScenario && s.given("liars"):
		return errors.New("a scenario names its own liars; leave out --liars, or edit the scenario")
	case hasScenario && s.gateway:
		return errors.New("a scenario says which of its clients use a gateway; leave out --gateway, or edit the scenario")
	case s.trace && s.asJSON:
		return errors.New("--trace is text; leave out --json, or draw the run with --report")
	}
	return nil
}

func (s *simulation) chooseSpace() error {
	protocol, err := simulatedNamed(cmp.Or(s.engine, defaultEngine))
	if err != nil {
		return err
	}
	s.subject = world.Subject{Protocol: protocol, Others: protocols, Workload: store.Workload{}}
	space := s.subject.Space(s.members)
	if space.Gateways = s.gateway; s.given("members") {
		err = plan.CheckSize(protocol, s.members)
	}
	if s.given("liars") {
		space.Liars, err = s.liars, cmp.Or(err, plan.CheckLiars(s.liars, s.members))
	}
	s.draw = space.Draw
	return err
}
