package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/synod/synod/client"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/remote"
)

// sessionFlags are those of the commands that use package client.
type sessionFlags struct {
	clientFlags
	cluster, gatewayKey, epochs string
}

func (f *sessionFlags) add(cmd *cobra.Command) {
	f.clientFlags.add(cmd)
	cmd.Flags().StringVar(&f.cluster, "cluster", "", "find the members in this cluster `file`, and believe only what more of them say than can be lying")
	cmd.Flags().StringVar(&f.gatewayKey, "gateway-key", "", "the `file` with a gateway's secret key, if that cluster lists gateways")
	cmd.Flags().StringVar(&f.epochs, "epochs", "", "the `file` that keeps the newest membership verified (default: beside the cluster's)")
	cmd.MarkFlagsMutuallyExclusive("cluster", "endpoints")
}

func (f *sessionFlags) config() (cfg client.Config, err error) {
	if f.timeout <= 0 {
		return cfg, errors.New("--timeout must be more than zero")
	}
	if cfg.TLS, err = f.tlsConfig(); err != nil {
		return cfg, err
	}
	if cfg.User, cfg.Password, err = f.login(); err != nil {
		return cfg, err
	}
	if cfg.KeyFile, cfg.ClusterFile, cfg.EpochsFile = f.gatewayKey, f.cluster, f.epochs; f.cluster == "" {
		cfg.Endpoints = f.endpoints
		return cfg, nil
	}
	cfg.ClusterFile = fileAt(f.cluster, cluster.FileName)
	_, cfg.Engine, err = loadCluster(cfg.ClusterFile)
	return cfg, err
}

// open returns a client once it has read a lock, so that a wrong address is not taken for a long line.
func (f *sessionFlags) open(cmd *cobra.Command, name string) (*client.Client, error) {
	cfg, err := f.config()
	if err != nil {
		return nil, wrongCall{err}
	}
	cfg.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	c, err := client.Open(cfg)
	if err != nil {
		return nil, wrongCall{err}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	switch _, err = c.Leader(ctx, name); {
	case err == nil:
		return c, nil
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %v; check the addresses, and that a quorum of the members is up (%w)", f.timeout, err)
		if f.cluster == "" {
			err = pointToDev(cmd, err)
		}
	case errors.Is(err, rpctypes.ErrUserEmpty):
		err = remote.ErrNoUser
	}
	c.Close()
	return nil, err
}
