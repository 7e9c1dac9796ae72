package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/remote"
)

func statusCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each member's role and positions",
		Long: "Status learns the members from one endpoint, and asks each for its role and its positions:\n" +
			"the last batch that it holds (appended), knows to be final (committed) and has applied.\n" +
			"It fails if a member does not answer, knows no leader, or claims proof that another has lied.",
		Example: "  synod status --endpoints 10.0.0.1:2379 --json",
		Args:    noArguments("name members with --endpoints"),
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, _ []string) error {
			members, err := client.Members(cmd.Context())
			switch {
			case err != nil:
				return err
			case flags.json:
				err = printJSON(cmd.OutOrStdout(), members)
			default:
				err = printMembers(cmd.OutOrStdout(), members)
			}
			return errors.Join(err, remote.Trouble(members))
		}),
	}
	flags.add(cmd)
	return cmd
}

func printMembers(w io.Writer, members []remote.Member) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tENDPOINT\tROLE\tTERM\tAPPENDED\tCOMMITTED\tAPPLIED\tREVISION")
	for _, m := range members {
		if m.Status == nil {
			fmt.Fprintf(table, "%s\t%s\tunreachable\t-\t-\t-\t-\t-\n", m.Name, m.Endpoint)
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\n", m.Name, m.Endpoint, m.Role, m.Term, m.Appended, m.Committed, m.Applied, m.Revision)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	printAccusations(w, members)
	return nil
}

// printAccusations says who claims what, since a liar can make a claim too.
func printAccusations(w io.Writer, members []remote.Member) {
	var lines []string
	for _, m := range members {
		if m.Status != nil && m.Accuses != nil {
			lines = append(lines, fmt.Sprintf("%s claims to hold proof against %s.", m.Name, strings.Join(m.Accuses, ", ")))
		}
	}
	if lines != nil {
		fmt.Fprintf(w, "\n%s\nTo check that, run synod evidence fetch, and then synod evidence verify.\n", strings.Join(lines, "\n"))
	}
}
