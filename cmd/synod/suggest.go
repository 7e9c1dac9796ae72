package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseUnknown is given the words that name none of a group's commands.
func refuseUnknown(group *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	var names []string
	for _, cmd := range group.Commands() {
		names = append(names, cmd.Name())
	}
	return fmt.Errorf("unknown command %q for %q; choose from %s", words[0], group.CommandPath(), strings.Join(names, ", "))
}

// explainFlag adds to an error in the flags what was likely meant.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed := unknown.GetSpecifiedName()
		// With one dash, a long name is taken for a row of letters.
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			typed, _, _ = strings.Cut(letters, "=")
		}
		if like := flagsLike(cmd, typed); len(like) > 0 {
			return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(like, " or --"))
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Value.Type() == "duration" {
		example := "30s or 5m"
		if _, err := strconv.ParseUint(invalid.GetValue(), 10, 32); err == nil {
			example = invalid.GetValue() + "s"
		}
		return fmt.Errorf("--%s: %q is not a length of time; give a number and its unit, as in %s", invalid.GetFlag().Name, invalid.GetValue(), example)
	}
	return err
}

// flagsLike borrows cobra's search for like names, which knows only commands.
func flagsLike(cmd *cobra.Command, typed string) []string {
	if cmd.Flags().Lookup(typed) != nil {
		return []string{typed}
	}
	names := &cobra.Command{SuggestionsMinimumDistance: min(2, len(typed)/3)}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		names.AddCommand(&cobra.Command{Use: f.Name, Hidden: f.Hidden, Run: func(*cobra.Command, []string) {}})
	})
	return names.SuggestionsFor(typed)
}
