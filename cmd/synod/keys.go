package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/remote"
)

func putCommand() *cobra.Command {
	var flags clientFlags
	var once idempotencyKey
	cmd := &cobra.Command{
		Use:     "put KEY [VALUE]",
		Short:   "Set a key, to VALUE or else to standard input",
		Example: "  synod put greeting hello\n  synod put config < config.json",
		Args:    arguments(1, 2, "KEY and VALUE"),
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
			span, err := spanOf(args[0], false)
			if err != nil {
				return err
			}
			source := cmd.InOrStdin()
			if len(args) == 2 {
				source = strings.NewReader(args[1])
			}
			value, err := io.ReadAll(io.LimitReader(source, kv.MaxRequestBytes+1))
			if err != nil {
				return err
			}
			if len(value) > kv.MaxRequestBytes {
				return wrongCall{fmt.Errorf("the value is larger than the limit of %d KiB; spread it over several keys", kv.MaxRequestBytes>>10)}
			}
			r, err := client.Put(cmd.Context(), span.Key, value, string(once))
			if err != nil {
				return err
			}
			return flags.print(cmd.OutOrStdout(), r, "OK, revision %d\n", r.Header.GetRevision())
		}),
	}
	flags.add(cmd)
	once.add(cmd)
	return cmd
}

func getCommand() *cobra.Command {
	var flags clientFlags
	var prefix bool
	var revision revisionFlag
	cmd := &cobra.Command{
		Use:     "get KEY",
		Short:   "Print a key's value, or all keys with a prefix",
		Long:    "Get prints a key's value, and fails if there is no such key.\nWith --prefix it prints each key on one line and its value on the next.",
		Example: "  synod get greeting\n  synod get --prefix jobs/",
		Args:    arguments(1, 1, "KEY"),
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
			span, err := spanOf(args[0], prefix)
			if err != nil {
				return err
			}
			r, err := client.Get(cmd.Context(), span, int64(revision))
			switch {
			case err != nil:
				return err
			case !prefix && len(r.Kvs) == 0:
				return fmt.Errorf("there is no key %q", args[0])
			case flags.json:
				return flags.print(cmd.OutOrStdout(), r, "")
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for _, pair := range r.Kvs {
				if prefix {
					fmt.Fprintf(out, "%s\n", pair.Key)
				}
				fmt.Fprintf(out, "%s\n", pair.Value)
			}
			return out.Flush()
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&prefix, "prefix", false, "get all keys that start with KEY")
	cmd.Flags().Var(&revision, "rev", "read as of this revision, not the present")
	return cmd
}

func delCommand() *cobra.Command {
	var flags clientFlags
	var once idempotencyKey
	var prefix bool
	cmd := &cobra.Command{
		Use:        "del KEY",
		SuggestFor: []string{"delete", "rm"},
		Short:      "Delete a key, or all keys with a prefix",
		Example:    "  synod del greeting\n  synod del --prefix jobs/",
		Args:       arguments(1, 1, "KEY"),
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
			// An unset shell variable must not empty the store.
			if args[0] == "" {
				return wrongCall{errors.New("the key is empty; name a key, or a prefix of at least one character")}
			}
			span, err := spanOf(args[0], prefix)
			if err != nil {
				return err
			}
			r, err := client.Delete(cmd.Context(), span, string(once))
			if err != nil {
				return err
			}
			return flags.print(cmd.OutOrStdout(), r, "%d deleted, revision %d\n", r.Deleted, r.Header.GetRevision())
		}),
	}
	flags.add(cmd)
	once.add(cmd)
	cmd.Flags().BoolVar(&prefix, "prefix", false, "delete all keys that start with KEY")
	return cmd
}

func watchCommand() *cobra.Command {
	var flags clientFlags
	var prefix bool
	var from revisionFlag
	cmd := &cobra.Command{
		Use:     "watch KEY",
		Short:   "Print each change to a key, or to all keys with a prefix",
		Long:    "Watch prints a line for each change, until it is interrupted.\nIf its member fails it carries on at another, with no gap and no repeat.",
		Example: "  synod watch --prefix jobs/ --rev 1",
		Args:    arguments(1, 1, "KEY"),
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
			span, err := spanOf(args[0], prefix)
			if err != nil {
				return err
			}
			return client.Watch(cmd.Context(), span, int64(from), func(e *mvccpb.Event) error {
				if e.Type == mvccpb.Event_DELETE {
					return flags.print(cmd.OutOrStdout(), e, "%d del %q\n", e.Kv.GetModRevision(), e.Kv.GetKey())
				}
				return flags.print(cmd.OutOrStdout(), e, "%d put %q %q\n", e.Kv.GetModRevision(), e.Kv.GetKey(), e.Kv.GetValue())
			})
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&prefix, "prefix", false, "watch all keys that start with KEY")
	cmd.Flags().Var(&from, "rev", "start at this revision, not the next")
	return cmd
}

func spanOf(key string, prefix bool) (remote.Span, error) {
	switch {
	case prefix:
		return remote.Prefix([]byte(key)), nil
	case key == "":
		return remote.Span{}, wrongCall{errors.New("the key is empty; a key has at least one character")}
	}
	return remote.Span{Key: []byte(key)}, nil
}
