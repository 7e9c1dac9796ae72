package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/generals/scenario"
	"github.com/synod/synod/internal/generals/trace"
)

func generalsRunCommand() *cobra.Command {
	var (
		asJSON, whole bool
		page          string
	)
	cmd := &cobra.Command{
		Use:   "run [SCENARIO.toml | NAME]",
		Short: "Play one execution, and judge its agreement and validity",
		Long: "Plays a scenario: a file, or one that is built in (see 'synod generals list').\n" +
			"With neither, everyone is loyal and the commander orders 1.\n" +
			"Exits 1 if agreement or validity is violated.",
		Example: "  synod generals run lying-lieutenant --report run.html\n" +
			"  synod generals run mine.toml\n" +
			"  synod generals run --algorithm om --generals 7 --traitors 2 --json",
		Args: arguments(0, 1, "a scenario"),
	}
	army := addArmyFlags(cmd, "how many traitors to plan for: the m of OM(m) or SM(m)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&whole, "trace", false, "list every message of a long execution, and not just the faults")
	cmd.Flags().Var(outputFlag{&page}, "report", "write an HTML page to `FILE`")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		s, err := chooseScenario(army, args)
		if err != nil {
			return wrongCall{err}
		}
		run, err := playScenario(s, whole)
		if err != nil {
			return wrongCall{err}
		}
		if err := writeGeneralsPage(run, page); err != nil {
			return err
		}
		if asJSON {
			err = printJSON(cmd.OutOrStdout(), run.JSON())
		} else {
			err = run.WriteText(cmd.OutOrStdout())
		}
		if err == nil && (!run.Agreement || !run.Validity) {
			return errReported
		}
		return err
	})
	return cmd
}

func chooseScenario(army *armyFlags, args []string) (*scenario.Scenario, error) {
	if len(args) == 0 {
		o, err := army.options()
		return &scenario.Scenario{Config: o.Config(), Order: "1"}, err
	}
	name := args[0]
	if err := army.unused(name); err != nil {
		return nil, err
	}
	if source, ok := scenario.Source(name); ok {
		return scenario.Decode(name, source)
	}
	s, err := scenario.Load(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor a built-in scenario; 'synod generals list' names those", name)
	}
	return s, err
}

func playScenario(s *scenario.Scenario, whole bool) (*trace.Run, error) {
	e, err := s.Play()
	if err != nil {
		return nil, err
	}
	return &trace.Run{Title: s.Title, About: s.About, Execution: e, Whole: whole}, nil
}

func writeGeneralsPage(run *trace.Run, path string) error {
	if path == "" {
		return nil
	}
	err := run.WritePage(path)
	if errors.Is(err, trace.ErrPageTooLong) {
		return wrongCall{err}
	}
	return err
}
