package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/report"
	"github.com/synod/synod/internal/study"
)

const maxTrials = 10_000_000

func studyCommand() *cobra.Command {
	var attacker, poolShare, tieShare float64
	var depth int
	errShare := errors.New("--attacker is a share of the hashing, from 0.001 to 0.49, as in 0.3; from a half on, the attacker always wins")
	isShare := func(share float64) bool { return 0.001 <= share && share <= 0.49 }

	doubleSpend := experiment("double-spend", "How often a minority of the hashing undoes a confirmed block", " --attacker 0.3 --depth 5", 20_000,
		func(run study.Run) (none study.DoubleSpend, _ error) {
			if !isShare(attacker) {
				return none, errShare
			} else if depth < 1 || depth > 200 {
				return none, errors.New("--depth must be from 1 to 200")
			}
			return study.RunDoubleSpend(run, attacker, depth), nil
		})
	doubleSpend.Flags().Float64Var(&attacker, "attacker", 0.3, "the attacker's `share` of the hashing")
	doubleSpend.Flags().IntVar(&depth, "depth", 5, "the `blocks` that confirm a payment, its own included")

	selfish := experiment("selfish-mining", "What a pool gains by withholding its blocks", " --attacker 0.3 --tie-share 0.5", 40,
		func(run study.Run) (none study.SelfishMining, _ error) {
			if !isShare(poolShare) {
				return none, errShare
			} else if 0 <= tieShare && tieShare <= 1 {
				return study.RunSelfishMining(run, poolShare, tieShare), nil
			}
			return none, errors.New("--tie-share must be from 0 to 1")
		})
	selfish.Flags().Float64Var(&poolShare, "attacker", 0.3, "the pool's `share` of the hashing")
	selfish.Flags().Float64Var(&tieShare, "tie-share", 0.5, "the `share` of the honest hashing that sees the pool's block first in a tie")

	return group(&cobra.Command{
		Use:     "study",
		Short:   "Run an experiment on the engines' rules, beside its published figures",
		Example: "  synod study double-spend --report risk.html",
	},
		experiment("elections", "How Raft's timeouts decide the time without a leader", "", 200, always(study.RunElections)),
		doubleSpend, selfish,
		experiment("slashing", "How much stake two conflicting finalised checkpoints expose", "", 10_000, always(study.RunSlashing)),
		experiment("snow", "Slush, Snowflake and Snowball against a growing share of liars", "", 10, always(study.RunSnow)),
	)
}

func always[T any](run func(study.Run) T) func(study.Run) (T, error) {
	return func(r study.Run) (T, error) { return run(r), nil }
}

// experiment makes the command of one study. An error of do is a wrong call.
func experiment[T interface{ Sheet() report.Sheet }](name, short, example string, trials int, do func(study.Run) (T, error)) *cobra.Command {
	var run study.Run
	var out sheetFlags
	cmd := &cobra.Command{
		Use: name, Short: short, Example: "  synod study " + name + example + " --report study.html", Args: flagsOnly,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if run.Trials < 2 || run.Trials > maxTrials {
				return wrongCall{fmt.Errorf("--trials must be from 2 to %d", maxTrials)}
			}
			bar := progress(100, name)
			run.Progress = func(part float64) { _ = bar.Set(int(100 * part)) }
			figures, err := do(run)
			if _ = bar.Finish(); err != nil {
				return wrongCall{err}
			}
			return showSheet(cmd, out, figures, figures.Sheet())
		}),
	}
	cmd.Flags().IntVar(&run.Trials, "trials", trials, "how many trials for each figure")
	cmd.Flags().Uint64Var(&run.Seed, "seed", 1, "the same seed gives the same figures")
	out.add(cmd)
	return cmd
}
