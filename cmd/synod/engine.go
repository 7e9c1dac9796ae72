package main

import (
	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/remote"
)

func engineCommand() *cobra.Command {
	const example = "  synod engine switch pbft --operator-key prod/operator.key --endpoints 10.0.0.1:2379"
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "switch ENGINE",
		Short: "Move a running cluster to another engine",
		Long: "Switch ends the present epoch, and starts the next on another engine, from the same state.\n" +
			"Clients see a pause. To or from a Byzantine engine it needs the operator's key. See synod engines.",
		Example: example,
		Args: cobra.MatchAll(arguments(1, 1, "ENGINE"), func(_ *cobra.Command, args []string) error {
			_, err := protocolNamed(args[0])
			return err
		}),
		RunE: flags.action(func(cmd *cobra.Command, o *remote.Operator, args []string) error {
			protocol, err := protocolNamed(args[0])
			if err != nil {
				return err
			}
			next, err := o.Change(cmd.Context(), membership.Change{Kind: membership.Switch, Engine: protocol.Name()})
			if err != nil {
				return err
			}
			report := reportMembership(o.File, next)
			return flags.conclude(cmd, report, report.summary())
		}),
	}
	flags.add(cmd)
	return group(&cobra.Command{Use: "engine", Short: "Change the engine of a running cluster", Example: example}, cmd)
}
