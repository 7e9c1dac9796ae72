package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/internal/cluster"
)

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// fileAt lets a folder stand for the file in it that has the usual name.
func fileAt(path, usual string) string {
	if isFolder(path) {
		return filepath.Join(path, usual)
	}
	return path
}

// loadCluster reads the file that --cluster names, and finds its first engine.
func loadCluster(path string) (*cluster.Cluster, engine.Protocol, error) {
	c, err := cluster.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; name the cluster file with --cluster", err)
	}
	if err != nil {
		return nil, nil, err
	}
	protocol, err := protocolNamed(c.Engine)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, protocol, nil
}

// checkOutput finds a slip in the name of a file to write, before the work that would fill it.
func checkOutput(path string) error {
	switch folder := filepath.Dir(path); {
	case isFolder(path):
		return fmt.Errorf("%s is a folder; name a file in it", path)
	case !isFolder(folder):
		return fmt.Errorf("there is no folder %s; make it, or name another file", folder)
	}
	return nil
}

// An outputFlag names a file to write, or none.
type outputFlag struct{ path *string }

func (o outputFlag) String() string { return *o.path }
func (outputFlag) Type() string     { return "string" }

func (o outputFlag) Set(path string) error {
	*o.path = path
	return checkOutput(path)
}

func writeNew(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return wrongCall{fmt.Errorf("%s exists; name a new file", path)}
	}
	if err != nil {
		return wrongCall{err}
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

// readFile has a file of the user's loaded, and shows the progress of two passes through it.
func readFile(path string, load func(file *os.File, size int64, progress io.Writer) error) error {
	file, err := os.Open(path)
	if err != nil {
		return wrongCall{err}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return wrongCall{fmt.Errorf("%s is not a file", path)}
	}
	bar := progress(2*info.Size(), "reading")
	if err := errors.Join(load(file, info.Size(), bar), bar.Finish()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
