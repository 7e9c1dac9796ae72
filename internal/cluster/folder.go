package cluster

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/membership"
)

// OperatorKeyName is the file, beside a new cluster's file, with the operator's secret key.
const OperatorKeyName = "operator.key"

// Within a member's folder, beside the cluster file.
const (
	keyName  = "member.key"
	lockName = "lock"
	dataName = "data"
)

// A Folder is what one member runs from.
type Folder struct {
	Path    string
	Cluster *Cluster
	Key     ed25519.PrivateKey
	// Chain is nil while the folder knows of no change of membership.
	Chain *membership.Chain
}

// ReadFolder reads a member's cluster file and key. It changes nothing.
func ReadFolder(path string) (*Folder, error) {
	c, err := Load(filepath.Join(path, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a member's folder, as it has no %s; make one with `synod init`", path, FileName)
	}
	if err != nil {
		return nil, err
	}
	keyPath := filepath.Join(path, keyName)
	key, err := readKey(keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; name one member's folder, such as %s", path, keyName, filepath.Join(path, c.Members[0].Name))
	}
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: path, Cluster: c, Key: key}
	if f.Chain, err = f.loadChain(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.Member().ID == 0 {
		return nil, fmt.Errorf("%s is the key of no member in the %s beside it, so one of them is of another cluster; put back the pair that `synod init` made", keyPath, FileName)
	}
	return f, nil
}

// loadChain prefers the member's own record to the one that a newcomer is given beside its key.
func (f *Folder) loadChain() (*membership.Chain, error) {
	for _, dir := range []disk.OS{f.Data(), disk.OS(f.Path)} {
		if chain, err := membership.Load(dir, f.Cluster.Digest(), membership.Ed25519(nil)); !errors.Is(err, fs.ErrNotExist) {
			return chain, err
		}
	}
	return nil, nil
}

// Engine names the protocol of the latest epoch that the folder knows.
func (f *Folder) Engine() string {
	if f.Chain != nil {
		return f.Chain.Latest().Engine
	}
	return f.Cluster.Engine
}

// Member is the folder's own entry, as it was when the folder was read.
func (f *Folder) Member() (self membership.Member) {
	public := f.Key.Public().(ed25519.PublicKey)
	if f.Chain != nil {
		self, _ = f.Chain.WithKey(public)
	} else if i := f.Cluster.Find(public); i != engine.Nobody {
		self = f.Cluster.Members[i].founder()
	}
	return f.Cluster.Locate(self)
}

// Data is where the member keeps its journal and checkpoints.
func (f *Folder) Data() disk.OS { return disk.OS(filepath.Join(f.Path, dataName)) }

// Claim keeps other processes out of the folder until release is called or
// this one ends, and makes sure that Data exists.
func (f *Folder) Claim() (release func() error, err error) {
	lock := flock.New(filepath.Join(f.Path, lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by a running member; stop that one first, or name another folder", f.Path)
	}
	if err = os.MkdirAll(string(f.Data()), 0o700); err == nil {
		err = disk.OS(f.Path).Sync()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock.Unlock, nil
}
