package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/remote"
)

func memberCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "member",
		Short:   "List, add, remove and replace the members of a running cluster",
		Example: "  synod member add d=10.0.0.4:2380,10.0.0.4:2379 --endpoints 10.0.0.1:2379",
	},
		memberListCommand(), memberAddCommand(), memberRemoveCommand(), memberReplaceCommand())
}

func memberListCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the members, and the faults that the cluster bears",
		Long:    "List shows the membership that the certificates prove. For who is up, see synod status.",
		Example: "  synod member list --endpoints 10.0.0.1:2379 --json",
		Args:    flagsOnly,
		RunE: flags.action(func(cmd *cobra.Command, o *remote.Operator, _ []string) error {
			report := reportMembership(o.File, o.Now())
			var text strings.Builder
			table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "MEMBER\tID\tPEER\tCLIENT\tSTATE")
			for _, m := range report.Members {
				if m.Replaces != "" {
					m.State += ", replaces " + m.Replaces
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", cmp.Or(m.Name, "-"), m.ID, m.Peer, cmp.Or(m.Client, "-"), m.State)
			}
			if err := table.Flush(); err != nil {
				return err
			}
			return flags.conclude(cmd, report, text.String()+report.summary())
		}),
	}
	flags.add(cmd)
	return cmd
}

func memberRemoveCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "remove MEMBER",
		Short: "Remove a member, by its name or ID",
		Long: "Remove takes a member out of the cluster. If it is running, it stops by itself.\n" +
			"It is refused if too few members would be left, or too few of those are up.",
		Example: "  synod member remove c --endpoints 10.0.0.1:2379",
		Args:    arguments(1, 1, "MEMBER"),
		RunE: flags.action(func(cmd *cobra.Command, o *remote.Operator, args []string) error {
			m, err := findMember(o, args[0])
			if err != nil {
				return err
			}
			next, err := o.Change(cmd.Context(), membership.Change{Kind: membership.Remove, Member: membership.Member{ID: m.ID}})
			if err != nil {
				return err
			}
			report := reportMembership(o.File, next)
			return flags.conclude(cmd, report, "Removed "+label(m)+". "+report.summary())
		}),
	}
	flags.add(cmd)
	return cmd
}
