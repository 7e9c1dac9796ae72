package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/backup"
	"github.com/synod/synod/internal/kv"
)

func restoreCommand() *cobra.Command {
	var keepRevision bool
	cmd := &cobra.Command{
		Use:   "restore FILE DIR --member NAME=PEER_ADDR,CLIENT_ADDR ...",
		Short: "Make a new cluster from a backup",
		Long: "Restore is init, for a cluster that starts with a backup's keys, leases, users and roles.\n" +
			"Its revision jumps to the Unix time in microseconds, so that no fencing token is issued twice.\n" +
			"Stop the old cluster for good first, and see that this machine's clock is right.",
		Example: "  synod restore monday.backup prod2 --member a=10.0.0.1:2380,10.0.0.1:2379 \\\n" +
			"    --member b=10.0.0.2:2380,10.0.0.2:2379 --member c=10.0.0.3:2380,10.0.0.3:2379",
		Args: arguments(2, 2, "FILE and DIR"),
	}
	cmd.Flags().BoolVar(&keepRevision, "keep-revision", false, "keep the backup's revision and history; safe only if no client has seen a later revision")
	return foundFromFile(cmd, func(file *os.File, size int64, progress io.Writer) (kv.Cargo, error) {
		from, cargo, err := backup.Read(io.NewSectionReader(file, 0, size), progress)
		switch now := time.Now(); {
		case err != nil, keepRevision:
		case now.Before(from.Taken.Add(-time.Minute)):
			err = fmt.Errorf("it was taken at %s, which by this machine's clock is yet to come; set the clock, or fencing tokens may repeat", from.Taken.Format(time.RFC3339))
		default:
			cargo.Advance(now.UnixMicro())
		}
		return cargo, err
	})
}

func importCommand() *cobra.Command {
	return foundFromFile(&cobra.Command{
		Use:   "import SNAPSHOT DIR --member NAME=PEER_ADDR,CLIENT_ADDR ...",
		Short: "Make a new cluster from a snapshot of etcd",
		Long: "Import is init, for a cluster that starts with the keys, revisions, leases, users and roles\n" +
			"in a file of etcdctl snapshot save, from etcd 3.4 to 3.7. Stop etcd's writers before you take it.",
		Example: "  etcdctl snapshot save etcd.db\n  synod import etcd.db prod --member a=10.0.0.1:2380,10.0.0.1:2379 \\\n" +
			"    --member b=10.0.0.2:2380,10.0.0.2:2379 --member c=10.0.0.3:2380,10.0.0.3:2379",
		Args: arguments(2, 2, "SNAPSHOT and DIR"),
	}, func(file *os.File, _ int64, progress io.Writer) (kv.Cargo, error) {
		return backup.ReadEtcd(file, progress)
	})
}

// foundFromFile completes a command whose arguments are a file to load and a folder for the new cluster.
func foundFromFile(cmd *cobra.Command, load func(file *os.File, size int64, progress io.Writer) (kv.Cargo, error)) *cobra.Command {
	var flags foundingFlags
	flags.add(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		c, err := flags.cluster()
		if err != nil {
			return err
		}
		var cargo kv.Cargo
		err = readFile(args[0], func(file *os.File, size int64, progress io.Writer) (err error) {
			cargo, err = load(file, size, progress)
			return err
		})
		if err != nil {
			return err
		}
		if !flags.json {
			fmt.Fprintf(cmd.OutOrStdout(), "Read %s.\n", describeContent(cargo.Stats()))
		}
		return flags.found(cmd, args[1], c, shown{cargo.Land(time.Now())})
	})
	return cmd
}

func describeContent(s kv.Stats) string {
	return fmt.Sprintf("keys: %d, leases: %d, users: %d, at revision %d", s.Keys, s.Leases, s.Users, s.Revision)
}

// shown is a state whose writing shows progress.
type shown struct{ io.WriterTo }

func (s shown) WriteTo(w io.Writer) (int64, error) {
	bar := progress(-1, "writing a member's copy")
	defer func() { _ = bar.Finish() }() // a broken terminal spoils no data
	return s.WriterTo.WriteTo(io.MultiWriter(w, bar))
}
