package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/httpapi"
)

// release is set by deploy/release. Without it, the module's version stands in.
var release string

type versionReport struct {
	Version  string `json:"version"`
	EtcdAPI  string `json:"etcd_api"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisVersion() versionReport {
	v := versionReport{Version: release, EtcdAPI: httpapi.EtcdVersion, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, known := debug.ReadBuildInfo(); known && release == "" {
		v.Version = build.Main.Version
	}
	return v
}

func (v versionReport) String() string {
	return fmt.Sprintf("synod %s, with the API of etcd %s, built by %s for %s\n", v.Version, v.EtcdAPI, v.Go, v.Platform)
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  synod version --json",
		Args:    flagsOnly,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(cmd.OutOrStdout(), thisVersion())
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), thisVersion())
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
