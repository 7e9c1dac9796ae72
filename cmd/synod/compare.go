package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/report"
	"github.com/synod/synod/internal/sim/compare"
	"github.com/synod/synod/internal/sim/plan"
)

// sheetFlags are those of the commands that give tables and charts.
type sheetFlags struct {
	page   string
	asJSON bool
}

func (f *sheetFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(outputFlag{&f.page}, "report", "also write tables and charts, as an HTML page, to `FILE`")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
}

func showSheet[T any](cmd *cobra.Command, f sheetFlags, figures T, sheet report.Sheet) (err error) {
	if f.asJSON {
		err = printJSON(cmd.OutOrStdout(), figures)
	} else {
		err = sheet.Print(cmd.OutOrStdout())
	}
	if err == nil && f.page != "" {
		err = sheet.WriteFile(f.page)
	}
	return err
}

func compareCommand() *cobra.Command {
	var names []string
	var out sheetFlags
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO]",
		Short: "Measure the engines side by side, in the simulator",
		Long: "Runs one workload and one timeline of faults on each engine, on a local network and across five regions.\n" +
			"It also counts the delays, messages, bytes and syncs of a write, and loads narrow links.\n" +
			"SCENARIO is a TOML file or a built-in one, as for sim. By default five members lose their leader.",
		Example: "  synod compare --report engines.html\n  synod compare --engines raft,pbft split-brain",
		Args:    arguments(0, 1, "a scenario"),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			chosen, scenarios, err := toCompare(names, args)
			if err != nil {
				return wrongCall{err}
			}
			figures, bar := make([]compare.Figures, len(chosen)), progress(int64(len(chosen)), "engines")
			var group errgroup.Group
			group.SetLimit(runtime.GOMAXPROCS(0))
			for i, p := range chosen {
				group.Go(func() error {
					figures[i] = compare.Measure(p, protocols, scenarios[i])
					return bar.Add(1)
				})
			}
			if err := group.Wait(); err != nil {
				return err
			}
			return showSheet(cmd, out, figures, compare.Sheet(scenarios[0].About, figures))
		}),
	}
	cmd.Flags().StringSliceVar(&names, "engines", nil, "the engines, with commas between (default: all)")
	out.add(cmd)
	return cmd
}

func toCompare(names, args []string) (chosen []engine.Protocol, scenarios []*plan.Plan, _ error) {
	for _, name := range names {
		p, err := protocolNamed(name)
		if err != nil {
			return nil, nil, err
		}
		chosen = append(chosen, p)
	}
	if chosen == nil {
		chosen = protocols
	}
	for _, p := range chosen {
		scenario := compare.LostLeader()
		if len(args) > 0 {
			var err error
			if scenario, err = readScenario(args[0], p.Name()); err != nil {
				return nil, nil, fmt.Errorf("on %s: %w", p.Name(), err)
			}
		}
		scenarios = append(scenarios, scenario)
	}
	return chosen, scenarios, nil
}
