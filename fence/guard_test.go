package fence

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/synod/synod/internal/disk"

	"github.com/synod/synod/internal/fencerule"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Guard {
	t.Helper()
	g, err := Open(path)
	check(t, err)
	t.Cleanup(func() { g.Close() })
	return g
}

// try fails the test unless the effect ran exactly if no error is wanted.
func try(t *testing.T, g *Guard, name string, token Token, want error) {
	t.Helper()
	ran := false
	err := g.Do(t.Context(), name, token, func(context.Context) error { ran = true; return nil })
	if !errors.Is(err, want) || ran != (want == nil) {
		t.Fatalf("token %d on %.20q: ran %v with error %v, want error %v", token, name, ran, err, want)
	}
}

func TestTokensAreKeptByNameAcrossRestarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	g := open(t, path)
	try(t, g, "a", 7, nil)
	try(t, g, "a", 7, nil)
	try(t, g, "a", 6, ErrStale)
	try(t, g, "b", 1, nil)
	try(t, g, "c", math.MaxUint64, nil)
	try(t, g, "a", 0, ErrInvalid)
	try(t, g, "", 9, ErrInvalid)
	try(t, g, strings.Repeat("n", maxNameBytes+1), 9, ErrInvalid)
	if _, err := Open(path); err == nil {
		t.Fatal("two guards share one file")
	}
	check(t, g.Close())
	try(t, g, "a", 8, fencerule.ErrClosed)

	g = open(t, path)
	try(t, g, "a", 6, ErrStale)
	try(t, g, "b", 1, nil)
	try(t, g, "c", math.MaxUint64-1, ErrStale)
}

func TestDamagedStateIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	good := encodeState([]mark{{"a", 7}})
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, good[:i]} {
			check(t, os.WriteFile(path, bad, 0o600))
			if _, err := Open(path); !errors.Is(err, disk.ErrDamaged) {
				t.Fatalf("opening %q: %v", bad, err)
			}
		}
	}
}

func FuzzState(f *testing.F) {
	f.Add([]byte{stateFormat, 1, 1, 'a', 7})
	f.Fuzz(func(t *testing.T, body []byte) {
		marks, err := decodeState(disk.AppendChecksum(append([]byte(stateMagic), body...)))
		if again, _ := decodeState(encodeState(marks)); err == nil && !slices.Equal(marks, again) {
			t.Errorf("%v became %v", marks, again)
		}
	})
}

func TestHigherTokenWaitsForRunningEffects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, filepath.Join(t.TempDir(), "state"))
		var order []Token
		var wg sync.WaitGroup
		finish := make(chan struct{})
		wg.Go(func() {
			err := g.Do(t.Context(), "a", 1, func(ctx context.Context) error {
				<-ctx.Done()
				<-finish
				order = append(order, 1)
				return context.Cause(ctx)
			})
			if !errors.Is(err, ErrStale) {
				t.Errorf("the old effect's context ended with %v", err)
			}
		})
		synctest.Wait()
		try(t, g, "a", 1, nil)
		for _, token := range []Token{2, 3} {
			wg.Go(func() {
				_ = g.Do(t.Context(), "a", token, func(context.Context) error { order = append(order, token); return nil })
			})
			synctest.Wait()
		}
		try(t, g, "a", 1, ErrStale)
		try(t, g, "b", 9, nil)
		close(finish)
		wg.Wait()
		if want := []Token{1, 3}; !slices.Equal(order, want) {
			t.Errorf("effects ended in the order %v, want %v", order, want)
		}
	})
}

func TestHandler(t *testing.T) {
	served := 0
	handler := open(t, filepath.Join(t.TempDir(), "state")).Handler(
		func(r *http.Request) string { return r.URL.Path },
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served++ }))
	for _, c := range []struct {
		path   string
		tokens []string
		want   int
	}{
		{"/a", []string{"5"}, 200}, {"/a", []string{" 5 "}, 200}, {"/a", []string{"4"}, 409}, {"/b", []string{"4"}, 200},
		{"/a", nil, 428}, {"/a", []string{""}, 400}, {"/a", []string{"0"}, 400}, {"/a", []string{"-6"}, 400},
		{"/a", []string{"0x10"}, 400}, {"/a", []string{"6", "7"}, 400}, {"/a", []string{"18446744073709551616"}, 400},
	} {
		r, w := httptest.NewRequest(http.MethodPost, c.path, nil), httptest.NewRecorder()
		r.Header[Header], served = c.tokens, 0
		if handler.ServeHTTP(w, r); w.Code != c.want || (served == 1) != (c.want == 200) {
			t.Errorf("%s with %q: status %d and served %d times, want %d", c.path, c.tokens, w.Code, served, c.want)
		}
	}
}

func TestFileTokensNeverFall(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "report"), filepath.Join(dir, "link")
	check(t, WriteFile(t.Context(), path, 1, nil, 0o600))
	check(t, os.Symlink(path, link))
	var wg sync.WaitGroup
	for i := range Token(16) {
		wg.Go(func() {
			token := 1 + i*7%16
			err := WithFile(t.Context(), []string{path, link}[i%2], token, func() error {
				before, err := os.ReadFile(path)
				return errors.Join(err, os.WriteFile(path, append(before, byte(token)), 0o600))
			})
			if err != nil && !errors.Is(err, ErrStale) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if err := WriteFile(t.Context(), link, 15, []byte("late"), 0o600); !errors.Is(err, ErrStale) {
		t.Errorf("a stale write gave %v", err)
	}
	if written, err := os.ReadFile(path); err != nil || !slices.IsSorted(written) || !slices.Contains(written, 16) {
		t.Errorf("the file was written by %v (%v)", written, err)
	}
}

func TestLinksNoServer(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	check(t, err)
	for dep := range strings.Lines(string(out)) {
		for _, heavy := range []string{"grpc", "etcd", "synod/engine", "synod/internal/replica"} {
			if strings.Contains(dep, heavy) {
				t.Errorf("package fence links %s", dep)
			}
		}
	}
}
