package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/backup"
	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/remote"
)

func backupCommand() *cobra.Command {
	var flags clientFlags
	var stale bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the whole store from a running cluster",
		Long: "Backup writes a checksummed copy that holds every write which had been answered when it began.\n" +
			"FILE appears, in place of any earlier one, only once it is whole and on disk.",
		Example: "  synod backup monday.backup --endpoints 10.0.0.1:2379,10.0.0.2:2379",
		Args:    outputArgument,
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) (err error) {
			dir, name := disk.OS(filepath.Dir(args[0])), filepath.Base(args[0])
			temp := name + "." + rand.Text() + disk.TempSuffix
			file, err := dir.Create(temp)
			if err != nil {
				return wrongCall{err}
			}
			defer func() {
				if err = errors.Join(err, file.Close()); err != nil {
					_ = dir.Remove(temp) // it may have its name already
				}
			}()
			var size int64
			err = client.Backup(cmd.Context(), stale, func(total int64) io.Writer {
				size = total
				return io.MultiWriter(io.NewOffsetWriter(file, 0), progress(total, "copying"))
			})
			if err != nil {
				return err
			}
			if err := backup.Verify(io.NewSectionReader(file, 0, size), progress(size, "checking")); err != nil {
				return fmt.Errorf("what arrived is of no use: %w", err)
			}
			if err := disk.Publish(dir, file, temp, name); err != nil {
				return err
			}
			if flags.json {
				return printJSON(cmd.OutOrStdout(), struct {
					File  string `json:"file"`
					Bytes int64  `json:"bytes"`
				}{args[0], size})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Saved %d bytes in %s.\n", size, args[0])
			return err
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&stale, "stale", false, "accept what a member without a quorum has, which may lack the latest writes")
	return cmd
}
