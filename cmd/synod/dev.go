package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/devcluster"
)

func devCommand() *cobra.Command {
	var o devcluster.Options
	var engineName string
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster on this machine",
		Long: "Dev runs each member as a process of its own, which you may kill or pause. They end when it does.\n" +
			"The live page, at /ui on any endpoint, has buttons to kill, pause, cut off and heal them.\n" +
			"The data stays in --dir, and a later run carries on from there.",
		Example: "  synod dev\n  synod dev --members 5 --dir /tmp/five --port 12379",
		Args:    noArguments("name an engine with --engine, or a folder with --dir"),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			fallback, err := protocolNamed(engineName)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("engine") {
				o.Protocol = fallback
			}
			if cmd.Flags().Changed("members") && o.Members == 0 || cmd.Flags().Changed("port") && o.Port == 0 {
				return wrongCall{errors.New("--members and --port must be at least 1")}
			}
			c, err := devcluster.Prepare(o, fallback)
			if err != nil {
				return blameInvalid(err)
			}
			protocol, err := protocolNamed(c.Engine)
			if err != nil {
				return err
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "A %s cluster of %d, with its data in %s:\n", c.Engine, len(c.Members), o.Dir)
			return devcluster.Run(cmd.Context(), devcluster.Config{
				Dir: o.Dir, Cluster: c, Protocol: protocol, Observer: devPrinter{cmd.OutOrStdout()},
				Command: func(folder, pageURL string) []string {
					return []string{self, "serve", "--data-dir", folder, "--" + devPageFlag, pageURL}
				},
			})
		}),
	}
	cmd.Flags().StringVar(&engineName, "engine", defaultEngine, "the consensus engine; see synod engines")
	cmd.Flags().IntVar(&o.Members, "members", 0, "how many members (default: the fewest with which the engine outlasts a fault)")
	cmd.Flags().StringVar(&o.Dir, "dir", "synod-dev", "the folder for the cluster's data")
	cmd.Flags().IntVar(&o.Port, "port", 0, "the first endpoint's port; each member takes two in a row (default: as last time, or 2379)")
	return cmd
}

type devPrinter struct{ io.Writer }

func (p devPrinter) Started(children []*devcluster.Child, pageURL string) {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, c := range children {
		fmt.Fprintf(table, "  %s\tpid %d\tendpoint %s\tlog %s\n", c.Name, c.PID, c.Endpoint, c.LogPath)
	}
	_ = table.Flush()
	fmt.Fprintf(p, "Watch them, and kill, pause or cut off any, at %s\n", pageURL)
}

func (p devPrinter) Ready(leader string) {
	fmt.Fprintf(p, "The cluster is ready, and %s leads. Ctrl-C stops it.\n", leader)
}

func (p devPrinter) Revived(c *devcluster.Child) {
	fmt.Fprintf(p, "%s runs again, with pid %d\n", c.Name, c.PID)
}

func (p devPrinter) Exited(c *devcluster.Child) {
	fmt.Fprintf(p, "%s has exited: %s\n  To start it again: synod serve --data-dir %s\n", c.Name, c.Fate, shellWord(c.Dir))
}
