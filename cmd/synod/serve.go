package main

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/synod/synod/engine/pow"
	"github.com/synod/synod/internal/devcluster"
	"github.com/synod/synod/internal/serveflags"
	"github.com/synod/synod/internal/server"
)

// devPageFlag marks a member of synod dev, which obeys it and does not outlive it.
const devPageFlag = "dev-page"

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one member of a cluster",
		Long: "Serve runs one member, and logs to standard error. SIGTERM or Ctrl-C stops it cleanly,\n" +
			"after it has handed over the lead.\n" +
			"Give it a folder that synod init made, an invitation from synod member add, or the flags with which etcd starts a cluster.\n" +
			"Each flag can be set as a variable instead: ETCD_DATA_DIR stands for --data-dir.\n" +
			"etcd's other flags are accepted with a line in the log, unless it is unsafe to ignore them.",
		Example: "  synod serve --data-dir prod/a\n" +
			"  synod serve --name a --listen-client-urls http://127.0.0.1:2379 \\\n" +
			"    --initial-cluster a=http://10.0.0.1:2380,b=http://10.0.0.2:2380,c=http://10.0.0.3:2380",
		Args: noArguments("name a member's folder with --data-dir"),
	}
	flags := serveflags.Add(cmd.Flags(), defaultEngine)
	depth := cmd.Flags().Int("pow-depth", 0, "under pow, how many `blocks` confirm a write, its own included (default 8)")
	devPage := cmd.Flags().String(devPageFlag, "", "the `URL` of synod dev's live page")
	cmd.Flags().Lookup(devPageFlag).Hidden = true
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		config, err := flags.Config(os.Environ(), cmd.ErrOrStderr())
		if err != nil {
			return wrongCall{err}
		}
		if cmd.Flags().Changed("pow-depth") {
			if *depth < 1 || *depth > 1000 {
				return wrongCall{errors.New("--pow-depth must be from 1 to 1000")}
			}
			protocols[slices.Index(protocols, pow.Protocol())] = pow.AtDepth(*depth)
		}
		config.Protocols, config.Named = protocols, protocolNamed
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		if config.API.Page.Elsewhere = *devPage; *devPage != "" {
			go func() {
				devcluster.Obey(cmd.InOrStdin())
				stop()
			}()
		}
		defer raiseHeapFloor()()
		err = server.Run(ctx, config)
		if _, mistaken := errors.AsType[server.Mistake](err); mistaken {
			return wrongCall{err}
		}
		return err
	})
	return cmd
}

var oneDash = regexp.MustCompile(`^(-[a-z][a-z0-9-]+(=|$))`)

// doubleDashes lets serve's flags be typed with one dash, as etcd's can.
func doubleDashes(args []string) (doubled []string) {
	if len(args) == 0 || !strings.EqualFold(args[0], "serve") {
		return args
	}
	for _, arg := range args {
		doubled = append(doubled, oneDash.ReplaceAllString(arg, "-$1"))
	}
	return doubled
}
