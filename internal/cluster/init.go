package cluster

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/synod/synod/internal/disk"
)

// ErrInvalid marks an error of Init as a fault in the cluster that was asked for.
var ErrInvalid = errors.New("invalid cluster")

// Init draws an id and keys for a new cluster. It writes dir/cluster.toml, the
// keys of the operator and the gateways, and a folder dir/NAME for each member. It
// overwrites nothing, and if it fails it leaves no member behind.
func Init(dir string, c Cluster) error { return InitWith(dir, c, nil) }

// InitWith is Init, for a cluster that begins with a state machine's snapshot, unless that is nil.
func InitWith(dir string, c Cluster, state io.WriterTo) (err error) {
	c.ID = 1 + rand.Uint64N(math.MaxUint64)
	c.Members = slices.Clone(c.Members)
	var secrets []ed25519.PrivateKey
	for i := range c.Members {
		public, secret, err := ed25519.GenerateKey(nil)
		if err != nil {
			return err
		}
		c.Members[i].Key, secrets = public, append(secrets, secret)
	}
	var operator ed25519.PrivateKey
	if c.Operator, operator, err = ed25519.GenerateKey(nil); err != nil {
		return err
	}
	if err := c.Tidy(); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	gateways, err := c.drawGateways()
	if err != nil {
		return err
	}
	for _, name := range []string{FileName, OperatorKeyName} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds a cluster; choose another folder", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}

	var made []string
	defer func() {
		for _, folder := range made {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(folder))
			}
		}
	}()
	for _, secret := range secrets {
		folder := filepath.Join(dir, c.Members[c.Find(secret.Public().(ed25519.PublicKey))].Name)
		if err := os.Mkdir(folder, 0o700); err != nil {
			return fmt.Errorf("%w; choose another folder", err)
		}
		made = append(made, folder)
		if state != nil {
			if c.Initial, err = writeInitial(folder, state); err != nil {
				return err
			}
		}
		if err := errors.Join(writeKey(disk.OS(folder), keyName, secret), c.Save(folder)); err != nil {
			return err
		}
	}
	for i, g := range c.Gateways {
		path := filepath.Join(dir, g.KeyName())
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists; choose another folder", path)
		}
		made = append(made, path)
		if err := writeKey(disk.OS(dir), g.KeyName(), gateways[i]); err != nil {
			return err
		}
	}
	made = append(made, filepath.Join(dir, OperatorKeyName))
	if err := writeKey(disk.OS(dir), OperatorKeyName, operator); err != nil {
		return err
	}
	if err := c.Save(dir); err != nil {
		return err
	}
	return disk.OS(filepath.Join(dir, "..")).Sync()
}
