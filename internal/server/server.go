// Package server runs one member of the store: its node, its keys and its ports.
package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/synod/synod"
	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/live"
)

// run serves from one opening of the folder.
func (c Config) run(ctx context.Context) error {
	peers := newPeerPort(c)
	defer peers.close()
	if err := c.found(ctx, peers); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	folder, protocol, err := c.readFolder()
	if err != nil {
		return Mistake{err}
	}
	links, err := peers.links(folder)
	if err != nil {
		return err
	}
	// The node comes first, so that clients go elsewhere while the disk is being read.
	store := kv.New(kv.DefaultLimits())
	store.SetAdmission(admission(folder.Cluster))
	c.API.Key = folder.Key
	node, err := synod.Open(synod.Config{Dir: folder.Path, Engine: protocol, MoreEngines: c.Protocols, Machine: store, Logger: c.API.Logger, Listener: links})
	if err != nil {
		return err
	}
	if now, err := c.Named(live.Of(node).Chain().Latest().Engine); err == nil {
		c.API.Logger.Info("starting", "member", folder.Member().Name, "engine", now.Name(), "finality", now.Model(1).Finality)
	}
	err = c.serve(ctx, node, store, peers.founder)
	if stopped := node.Close(context.WithoutCancel(ctx)); !errors.Is(err, stopped) {
		return errors.Join(err, stopped)
	}
	if err == nil {
		c.API.Logger.Info("stopped", "member", folder.Member().Name)
	}
	return err
}

func (c *Config) readFolder() (*cluster.Folder, engine.Protocol, error) {
	folder, err := cluster.ReadFolder(c.Dir)
	if err != nil {
		return nil, nil, err
	}
	protocol, err := c.Named(folder.Engine())
	switch self := folder.Member(); {
	case err != nil:
		err = fmt.Errorf("%s: %w", filepath.Join(c.Dir, cluster.FileName), err)
	case c.Name != "" && !strings.EqualFold(c.Name, self.Name):
		err = fmt.Errorf("%s is the folder of member %s, not %s; correct --name or --data-dir", c.Dir, self.Name, c.Name)
	case c.Engine != "" && !strings.EqualFold(strings.TrimSpace(c.Engine), protocol.Name()):
		err = fmt.Errorf("%s is of a cluster that runs %s, not %s; leave out --engine", c.Dir, protocol.Name(), c.Engine)
	case self.Client == "" && c.Clients == nil:
		err = fmt.Errorf(`member %s has no client address; add client = "HOST:PORT" to its entry in %s`, self.Name, cluster.FileName)
	}
	return folder, protocol, err
}
