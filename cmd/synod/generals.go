package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/synod/synod/internal/generals/check"
	"github.com/synod/synod/internal/generals/scenario"
	"github.com/synod/synod/internal/generals/trace"
)

func generalsCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "generals",
		Short: "Play and check the Byzantine Generals' oral and signed algorithms",
		Long: "Runs the algorithms of Lamport, Shostak and Pease (1982): OM(m), with oral messages,\n" +
			"and SM(m), with signed ones.",
		Example: "  synod generals list\n  synod generals run lying-commander\n  synod generals check --algorithm om --generals 4 --traitors 1",
	}, generalsRunCommand(), generalsCheckCommand(), generalsImpossibleCommand(), generalsListCommand())
}

// armyFlags describe an army where no name or file does.
type armyFlags struct {
	set                   *pflag.FlagSet
	algorithm, tie        string
	generals, traitors, m int
}

func addArmyFlags(cmd *cobra.Command, traitorsUsage string) *armyFlags {
	f := &armyFlags{set: pflag.NewFlagSet("army", pflag.ContinueOnError)}
	f.set.StringVar(&f.algorithm, "algorithm", "om", "om for oral messages, or sm for signed ones")
	f.set.IntVar(&f.generals, "generals", 4, "how many generals, counting the commander")
	f.set.IntVar(&f.traitors, "traitors", 1, traitorsUsage)
	f.set.StringVar(&f.tie, "tie", "default", "what a lieutenant obeys with no majority: the default order, or the direct one")
	cmd.Flags().AddFlagSet(f.set)
	return f
}

func (f *armyFlags) options() (check.Options, error) {
	o := check.Options{Generals: f.generals, M: f.traitors, Traitors: f.traitors}
	if f.set.Changed("depth") {
		o.M = f.m
	}
	var algorithmErr, tieErr error
	o.Algorithm, algorithmErr = scenario.ParseAlgorithm(f.algorithm)
	o.Choice, tieErr = scenario.ParseTie(f.tie)
	return o, errors.Join(algorithmErr, tieErr)
}

// unused refuses flags that the named scenario or check would override.
func (f *armyFlags) unused(name string) (err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("%s already describes the army; leave out either it or --%s", name, flag.Name)
		}
	})
	return err
}

func generalsImpossibleCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "impossible",
		Short: "Show why three generals with oral messages cannot stand a traitor",
		Long: "Shows executions that a loyal lieutenant cannot tell apart, and tries every pair of\n" +
			"rules by which two lieutenants could decide.",
		Example: "  synod generals impossible",
		Args:    flagsOnly,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			result, err := check.Impossible()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), result)
			}
			return trace.WriteImpossibility(cmd.OutOrStdout(), result)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// A generalsBuiltin is a line of the list.
type generalsBuiltin struct {
	Command string `json:"command"`
	Name    string `json:"name"`
	Title   string `json:"title"`
	TOML    string `json:"toml,omitempty"`
}

func generalsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list [SCENARIO]",
		Short:   "List the built-in scenarios and checks, or print one scenario's file",
		Example: "  synod generals list\n  synod generals list lying-lieutenant > mine.toml",
		Args:    arguments(0, 1, "a name"),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listGeneralsBuiltins(cmd.OutOrStdout(), asJSON)
			}
			entry, err := describeScenario(args[0])
			if err != nil {
				return wrongCall{err}
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), entry)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), entry.TOML)
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func describeScenario(name string) (generalsBuiltin, error) {
	source, ok := scenario.Source(name)
	if !ok {
		return generalsBuiltin{}, fmt.Errorf("no scenario called %q is built in; 'synod generals list' names them", name)
	}
	s, err := scenario.Decode(name, source)
	if err != nil {
		return generalsBuiltin{}, err
	}
	return generalsBuiltin{"run", name, s.Title, string(source)}, nil
}

func listGeneralsBuiltins(out io.Writer, asJSON bool) error {
	var list []generalsBuiltin
	for _, name := range scenario.Builtins {
		entry, err := describeScenario(name)
		if err != nil {
			return err
		}
		entry.TOML = ""
		list = append(list, entry)
	}
	for _, b := range check.Builtins {
		list = append(list, generalsBuiltin{Command: "check", Name: b.Name, Title: b.Title})
	}
	if asJSON {
		return printJSON(out, list)
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, entry := range list {
		fmt.Fprintf(w, "%s %s\t%s\n", entry.Command, entry.Name, entry.Title)
	}
	return w.Flush()
}
