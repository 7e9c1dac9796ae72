package cluster

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/membership"
)

// A Newcomer is a folder that holds only a key.
type Newcomer struct {
	Key ed25519.PublicKey
	dir string
}

// NewNewcomer makes a folder, which must not exist, and draws its key.
func NewNewcomer(dir string) (*Newcomer, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a new folder within one that exists", err)
	}
	secret, err := OwnKey(dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Newcomer{Key: secret.Public().(ed25519.PublicKey), dir: dir}, nil
}

// Discard deletes the folder.
func (n *Newcomer) Discard() error { return os.RemoveAll(n.dir) }

// Settle completes the folder of a newcomer whose key the chain lists.
func (c *Cluster) Settle(dir string, chain *membership.Chain) error {
	// The cluster file comes last: with it, the folder is no longer blank.
	if err := chain.Save(disk.OS(dir)); err != nil {
		return err
	}
	if err := c.Save(dir); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(dir, invitationName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SetAside makes a folder blank, by moving what a member has left there into a
// new folder within it. It returns that one, or "" if there was nothing to move.
// The caller must have claimed the folder.
func SetAside(dir string) (aside string, err error) {
	_ = syscall.Rmdir(filepath.Join(dir, dataName)) // this succeeds only if it is empty
	// The key goes first, so that what a crash leaves cannot run.
	for _, name := range []string{keyName, membership.FileName, dataName, FileName} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if aside == "" {
			if aside, err = os.MkdirTemp(dir, "replaced-"); err != nil {
				return "", err
			}
		}
		if err := os.Rename(path, filepath.Join(aside, name)); err != nil {
			return aside, err
		}
	}
	return aside, disk.OS(dir).Sync()
}
