package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/fenceproxy"
)

func fenceCommand() *cobra.Command {
	var listen, upstream string
	var config fenceproxy.Config
	cmd := &cobra.Command{
		Use:   "fence --upstream URL --state FILE",
		Short: "Guard an HTTP service against former holders of a lock",
		Long: `Run a reverse proxy that passes a request on only if its Fencing-Token header is
as high as any seen before. It answers 409 to a stale token, 428 to a missing one
and 400 to a malformed one. A higher token waits until the service has answered
the requests of lower ones, even if their callers have gone.

The whole service is one resource: use one lock and one proxy for it, and let no
writer reach it by another way.`,
		Example: `  synod fence --listen 8080 --upstream localhost:9000 --state billing.fence &
  curl -H "Fencing-Token: $SYNOD_FENCING_TOKEN" -d total=7 localhost:8080/invoices`,
		Args: flagsOnly,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			addr, err := fenceproxy.ParseListen(listen)
			if err != nil {
				return wrongCall{fmt.Errorf("--listen: %w", err)}
			}
			if upstream == "" || config.State == "" {
				return wrongCall{errors.New("name the service with --upstream URL, and a file for the highest token with --state FILE")}
			}
			if config.Upstream, err = fenceproxy.ParseUpstream(upstream); err != nil {
				return wrongCall{fmt.Errorf("--upstream: %w", err)}
			}
			if config.Upstream.Host == addr {
				return wrongCall{fmt.Errorf("--listen and --upstream are both %s; give the proxy a port of its own", addr)}
			}
			if config.Settle < 0 || config.Timeout < 0 {
				return wrongCall{errors.New("--settle and --timeout cannot be negative")}
			}
			config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			proxy, err := fenceproxy.Open(config)
			if err != nil {
				return err
			}
			l, err := net.Listen("tcp", addr)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "fencing %s at http://%s\n", config.Upstream, l.Addr())
				err = proxy.Serve(cmd.Context(), l)
			}
			return errors.Join(err, proxy.Close())
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8080", "the `address` to serve on; a port alone is on loopback")
	flags.StringVar(&upstream, "upstream", "", "the `URL` of the service")
	flags.StringVar(&config.State, "state", "", "the `file` that keeps the highest token; it is created if missing")
	flags.BoolVar(&config.OpenReads, "open-reads", false, "let GET, HEAD and OPTIONS through without a token")
	flags.DurationVar(&config.Timeout, "timeout", 0, "give up on a request that the service has had for this long (default never)")
	flags.DurationVar(&config.Settle, "settle", time.Minute,
		"the longest that the service may go on with a request after losing its connection; higher tokens then wait this long")
	return cmd
}
