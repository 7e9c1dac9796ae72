package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/certs"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/fenceproxy"
	"github.com/synod/synod/internal/gateway"
	"github.com/synod/synod/internal/session/conn"
)

func gatewayCommand() *cobra.Command {
	var file, listen, advertise, key, epochs string
	var files certs.Files
	var cfg gateway.Config
	cmd := &cobra.Command{
		Use:   "gateway --cluster DIR/cluster.toml [--listen ADDR] [--key FILE]",
		Short: "Serve etcd's API beside an application, believing no single member",
		Long: `Gateway passes on an answer, a watch event or a lease renewal only when more
members give it than can be lying. It batches its callers, tries each call until
it is answered, and has every write applied exactly once.

Whoever can reach its port acts with its key, so run it on the application's host.`,
		Example: "  synod gateway --cluster prod/cluster.toml --key prod/gateway-shop.key --listen 23790 &\n" +
			"  etcdctl --endpoints 127.0.0.1:23790 put greeting hello",
		Args: noArguments("name the cluster's file with --cluster"),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			addr, err := fenceproxy.ParseListen(listen)
			if err != nil {
				return wrongCall{fmt.Errorf("--listen: %w", err)}
			}
			if cfg.API.ProgressNotifyInterval <= 0 {
				return wrongCall{errors.New("--watch-progress-notify-interval must be more than zero")}
			}
			if advertise != "" {
				if cfg.Advertised, err = cluster.ParseAddr(advertise); err != nil {
					return wrongCall{fmt.Errorf("--advertise: %w", err)}
				}
			}
			if err := loadGateway(&cfg, file, key, epochs); err != nil {
				return wrongCall{err}
			}
			cfg.API.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if files != (certs.Files{}) {
				source, err := certs.Load(files, certs.Policy{}, cfg.API.Logger)
				if err != nil {
					return wrongCall{err}
				}
				cfg.TLS = func() *tls.Config { return source.Client("") }
			}
			listener, err := net.Listen("tcp", addr)
			if err != nil {
				return fmt.Errorf("%w; name another address with --listen", err)
			}
			if cfg.Advertised == "" {
				cfg.Advertised = listener.Addr().String()
			}
			if cfg.Key == nil && cfg.Roll.Epoch().Lying > 0 {
				cfg.API.Logger.Warn("answers are verified, but a lying member can still write as a client; make a cluster with synod init --gateway NAME to stop that")
			}
			defer raiseHeapFloor()()
			return gateway.Serve(cmd.Context(), listener, cfg)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&file, "cluster", "", "the cluster's `file`, as synod init made it")
	flags.StringVar(&epochs, "epochs", "", "the `file` that keeps the newest membership verified (default: the cluster's, with "+conn.RollSuffix+" added)")
	flags.StringVar(&listen, "listen", "127.0.0.1:23790", "the `address` to serve on; a port alone is on loopback")
	flags.StringVar(&advertise, "advertise", "", "the `address` that the list of members gives for each (default: that of --listen)")
	flags.StringVar(&key, "key", "", "the `file` with a gateway's secret key, if the cluster lists gateways")
	flags.StringVar(&files.CA, "cacert", "", "use TLS to the members' client ports, and trust the roots in this `file`")
	flags.StringVar(&files.Cert, "cert", "", "use TLS to the members' client ports, and show the certificate in this `file`")
	flags.StringVar(&files.Key, "cert-key", "", "the `file` of that certificate's key")
	flags.DurationVar(&cfg.API.ProgressNotifyInterval, "watch-progress-notify-interval", 10*time.Minute, "how often idle watchers that ask for it are told the revision")
	return cmd
}

func loadGateway(cfg *gateway.Config, file, key, epochs string) (err error) {
	if file == "" {
		return errors.New("gateway needs --cluster, the cluster.toml that synod init made")
	}
	file = fileAt(file, cluster.FileName)
	var protocol engine.Protocol
	if cfg.Cluster, protocol, err = loadCluster(file); err != nil {
		return err
	}
	if err := cfg.Cluster.Suits(protocol); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if cfg.Roll, err = conn.OpenRoll(cfg.Cluster, cfg.Cluster.Genesis(protocol), cmp.Or(epochs, file+conn.RollSuffix)); err != nil {
		return err
	}
	cfg.Name = "gateway"
	switch gateways := cfg.Cluster.Gateways; {
	case key != "":
		var g cluster.Gateway
		g, cfg.Key, err = cfg.Cluster.ReadGatewayKey(key)
		cfg.Name = g.Name
	case len(gateways) > 0:
		err = fmt.Errorf("this cluster accepts only its own gateways; give one's key, as in --key %s", shellWord(filepath.Join(filepath.Dir(file), gateways[0].KeyName())))
	}
	return err
}
