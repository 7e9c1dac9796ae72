package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/shell"
)

// arguments accepts from least to most arguments, and otherwise names those that it wants.
func arguments(least, most int, want string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s needs %s", cmd.Name(), want)
		case len(args) > most:
			return fmt.Errorf("%s takes only %s, and %q is one too many; quote an argument that has spaces", cmd.Name(), want, args[most])
		}
		return nil
	}
}

// outputArgument accepts the name of one file to write.
var outputArgument = cobra.MatchAll(arguments(1, 1, "FILE"), func(_ *cobra.Command, args []string) error { return checkOutput(args[0]) })

// noArguments is for a command that takes all it needs as flags. The hint says what to do instead.
func noArguments(hint string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes no argument, but was given %q; %s", cmd.Name(), args[0], hint)
		}
		return nil
	}
}

// flagsOnly is noArguments, where no flag is likelier than another to be what was meant.
var flagsOnly = noArguments("leave it out, or put its flag before it")

// shellWord quotes text for a command that the user is invited to paste.
var shellWord = shell.Word
