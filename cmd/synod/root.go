package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func rootCommand() *cobra.Command {
	cobra.EnableCaseInsensitive = true
	root := &cobra.Command{
		Use:           "synod",
		Short:         "A replicated store for etcd clients, and a laboratory for consensus",
		Example:       "  synod dev &\n  synod put greeting hello\n  synod get greeting",
		Version:       thisVersion().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		// Some of etcd's flags bore this prefix in its earlier releases.
		return pflag.NormalizedName(strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "experimental-"))
	})
	root.AddCommand(simCommand(), compareCommand(), studyCommand(), generalsCommand())
	root.AddCommand(devCommand(), initCommand(), serveCommand(), enginesCommand(), versionCommand())
	root.AddCommand(putCommand(), getCommand(), delCommand(), watchCommand(), statusCommand())
	root.AddCommand(backupCommand(), restoreCommand(), importCommand(), inspectCommand(), benchCommand())
	root.AddCommand(evidenceCommand(), memberCommand(), engineCommand())
	root.AddCommand(lockCommand(), electCommand(), fenceCommand(), gatewayCommand())
	root.SetFlagErrorFunc(explainFlag)
	adoptBuiltins(root)
	return root
}

// group makes a command that only holds others, and takes a misspelt one for a wrong call.
func group(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.Args = refuseUnknown
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}

// adoptBuiltins holds cobra's own commands to the rules of the others. Left
// alone they have no example, and succeed when they are called wrongly.
func adoptBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  synod help member add"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, err := root.Find(args)
				if err != nil || !topic.HasSubCommands() {
					return err
				}
				return refuseUnknown(topic, rest)
			}
		case "completion":
			group(cmd).Example = "  synod completion bash > synod.bash"
			for _, shell := range cmd.Commands() {
				shell.Example = "  synod completion " + shell.Name()
			}
		}
	}
}
