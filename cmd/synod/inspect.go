package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/backup"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/live"
	"github.com/synod/synod/machine"
)

// An inspection describes a backup, or a member's folder as of its latest checkpoint.
type inspection struct {
	Cluster string    `json:"cluster"`
	Taken   time.Time `json:"taken,omitzero"`

	Member       string        `json:"member,omitempty"`
	Engine       string        `json:"engine,omitempty"`
	Epoch        machine.Epoch `json:"epoch,omitempty"`
	Checkpointed engine.Index  `json:"checkpointed,omitempty"`
	Appended     engine.Index  `json:"appended,omitempty"`

	Revision int64 `json:"revision"`
	Keys     int   `json:"keys"`
	Leases   int   `json:"leases"`
	Users    int   `json:"users"`
}

func inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect FILE|DIR",
		Short: "Check a backup, or the folder of a member that is stopped",
		Long: "Inspect reads all of a backup, or all that a member would read to start, and checks it.\n" +
			"It changes no data, and fails if it finds damage.",
		Example: "  synod inspect monday.backup\n  synod inspect prod/a --json",
		Args:    arguments(1, 1, "FILE or DIR"),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			inspect := inspectBackup
			if isFolder(args[0]) {
				inspect = inspectFolder
			}
			i, s, err := inspect(args[0])
			i.Revision, i.Keys, i.Leases, i.Users = s.Revision, s.Keys, s.Leases, s.Users
			switch out := cmd.OutOrStdout(); {
			case err != nil:
			case asJSON:
				err = printJSON(out, i)
			case i.Member == "":
				_, err = fmt.Fprintf(out, "A whole backup of cluster %s, taken at %s.\nIt holds %s.\n", i.Cluster, i.Taken.Format(time.RFC3339), describeContent(s))
			default:
				_, err = fmt.Fprintf(out, "The whole folder of member %s of cluster %s, in epoch %d, on %s.\nIts checkpoint, at index %d, holds %s.\nIts journal reaches index %d.\n",
					i.Member, i.Cluster, i.Epoch, i.Engine, i.Checkpointed, describeContent(s), i.Appended)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func inspectBackup(path string) (i inspection, s kv.Stats, err error) {
	err = readFile(path, func(file *os.File, size int64, progress io.Writer) error {
		from, cargo, err := backup.Read(io.NewSectionReader(file, 0, size), progress)
		if err == nil {
			i, s = inspection{Cluster: fmt.Sprintf("%016x", from.Cluster), Taken: from.Taken}, cargo.Stats()
		}
		return err
	})
	return i, s, err
}

func inspectFolder(path string) (inspection, kv.Stats, error) {
	folder, err := cluster.ReadFolder(path)
	if err != nil {
		return inspection{}, kv.Stats{}, wrongCall{err}
	}
	store := kv.New(kv.DefaultLimits())
	s, err := live.Inspect(live.Config{Folder: folder, Protocols: protocols, Machine: store})
	if err != nil {
		if files, _ := os.ReadDir(string(folder.Data())); len(files) == 0 && errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("there is no data to check, as member %s has never started or has lost it all; synod serve tells which", folder.Member().Name)
		}
		return inspection{}, kv.Stats{}, fmt.Errorf("%s: %w", path, err)
	}
	return inspection{
		Cluster: fmt.Sprintf("%016x", folder.Cluster.ID), Member: folder.Member().Name,
		Engine: s.Membership.Engine, Epoch: s.Membership.Epoch, Checkpointed: s.Checkpointed, Appended: s.Appended,
	}, store.Stats(), nil
}
