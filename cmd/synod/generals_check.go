package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/generals/check"
	"github.com/synod/synod/internal/generals/scenario"
	"github.com/synod/synod/internal/generals/trace"
)

func generalsCheckCommand() *cobra.Command {
	var (
		asJSON     bool
		save, page string
		budget     int64
		seed       uint64
	)
	cmd := &cobra.Command{
		Use:   "check [NAME]",
		Short: "Try every set of traitors and every lie",
		Long: "Runs the algorithm against every set of traitors and all that they could send, with\n" +
			"orders 0 and 1. If that is past the budget, it searches from a seed instead, and says so.\n" +
			"On a violation it prints the smallest that it found, and exits 1.\n" +
			"NAME is a built-in check (see 'synod generals list').",
		Example: "  synod generals check --algorithm om --generals 4 --traitors 1\n" +
			"  synod generals check --generals 6 --traitors 2 --save six.toml\n" +
			"  synod generals check sm-four --json",
		Args: arguments(0, 1, "a name"),
	}
	army := addArmyFlags(cmd, "the most traitors to try")
	army.set.IntVar(&army.m, "depth", 0, "the m of OM(m) or SM(m) (default: as --traitors)")
	cmd.Flags().AddFlagSet(army.set)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().Var(outputFlag{&save}, "save", "write the smallest violation, as a scenario, to `FILE`")
	cmd.Flags().Var(outputFlag{&page}, "report", "write the smallest violation, as an HTML page, to `FILE`")
	cmd.Flags().Int64Var(&budget, "budget", 0, "how many scenarios may be played (default: a few seconds' worth)")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the seed of a search")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		options, err := chooseCheck(army, args)
		if err != nil {
			return wrongCall{err}
		}
		options.Budget, options.Seed = budget, seed
		c, err := check.New(options)
		if err != nil {
			return wrongCall{err}
		}
		bar := progress(c.Planned, "scenarios")
		// The bar is a courtesy, so its errors, as on passing an estimate, are none of the check's.
		result, err := c.Run(cmd.Context(), func() { _ = bar.Add(1) })
		_ = bar.Finish()
		if err != nil {
			return err
		}
		outcome := trace.Check{Options: options, Result: result}
		if result.Violation != nil {
			if outcome.Violation, err = playScenario(result.Violation, true); err != nil {
				return err
			}
		}
		if asJSON {
			err = printJSON(cmd.OutOrStdout(), outcome.JSON())
		} else {
			err = outcome.WriteText(cmd.OutOrStdout())
		}
		if err != nil {
			return err
		}
		if result.Violation == nil {
			if save != "" || page != "" {
				cmd.PrintErrln("No violation was found, so no file was written.")
			}
			return nil
		}
		if err := errors.Join(saveScenario(result.Violation, save), writeGeneralsPage(outcome.Violation, page)); err != nil {
			return err
		}
		return errReported
	})
	return cmd
}

func chooseCheck(army *armyFlags, args []string) (check.Options, error) {
	if len(args) == 0 {
		return army.options()
	}
	options, ok := check.Named(args[0])
	if !ok {
		return options, fmt.Errorf("no check called %q is built in; 'synod generals list' names them, and 'synod generals run' plays scenarios", args[0])
	}
	return options, army.unused(args[0])
}

func saveScenario(s *scenario.Scenario, path string) error {
	if path == "" {
		return nil
	}
	content, err := s.TOML()
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}
