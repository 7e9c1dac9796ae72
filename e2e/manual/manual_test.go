package manual

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
	"github.com/synod/synod/e2e/testbed"
)

func TestMain(m *testing.M) { harness.Isolate(m, testbed.Synod, testbed.Etcd, testbed.Etcdctl) }

var (
	// A block that starts with # is a file.
	shellBlock = regexp.MustCompile("(?s)```sh\n([^#].*?)```")
	tomlFile   = regexp.MustCompile("(?s)```toml\n# (\\S+)\n(.*?)```")
	server     = regexp.MustCompile(`^(synod (dev|serve|gateway|fence)|etcd|etcdctl make-mirror) `)
	// elsewhere matches what .ci/run or another test runs, what would change the machine, and the benchmarks.
	elsewhere = regexp.MustCompile(`^(go |cd |\./broken |deploy/|sudo |podman |kubectl )`)
)

// shorter cuts long work short, and keeps the page within its folder.
var shorter = strings.NewReplacer("\\\n", "", "go run ./cmd/synod", "synod", "/var/lib/synod", "data",
	"--seeds 1000", "--seeds 5", "--seeds 100", "--seeds 5", "--seeds 50 ", "--seeds 1 ", "5001-6000", "5001-5005", "10m", "1s",
	"compare --report", "compare --engines raft,vr --report", "study snow", "study snow --trials 2", "study elections", "study elections --trials 2",
	"b=...", "b=10.0.0.2:2380,10.0.0.2:2379", "c=...", "c=10.0.0.3:2380,10.0.0.3:2379", "d=...", "d=10.0.0.4:2380,10.0.0.4:2379")

// given holds what a page takes for granted, before the command that starts with the key.
var given = map[string]string{
	"synod backup": `synod init old --member a=10.0.0.1:2380,10.0.0.1:2379
		synod serve --data-dir old/a
		etcd --listen-client-urls http://127.0.0.1:2379,http://10.0.1.1:2379 --advertise-client-urls http://127.0.0.1:2379`,
	"synod gateway": `synod serve --data-dir prod/a
		synod serve --data-dir prod/b
		synod serve --data-dir prod/c`,
}

func TestTheShellBlocks(t *testing.T) {
	harness.Shell(t, "ip address add 10.0.0.0/16 dev lo")
	upstream, err := net.Listen("tcp", "127.0.0.1:9000")
	harness.Check(t, err)
	go func() { _ = http.Serve(upstream, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) }()
	install(t)
	pages, err := filepath.Glob("../../docs/*.md")
	harness.Check(t, err)
	ran := 0
	for _, path := range append(pages, "../../README.md") {
		page, err := os.ReadFile(path)
		harness.Check(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, file := range tomlFile.FindAllStringSubmatch(string(page), -1) {
				harness.Check(t, os.WriteFile(file[1], []byte(file[2]), 0o666))
			}
			for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
				ran += follow(t, shorter.Replace(block[1]))
			}
		})
	}
	if ran == 0 {
		t.Error("no command was run")
	}
}

func install(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(harness.Synod(t))+":"+os.Getenv("PATH"))
}

func follow(t *testing.T, script string) (ran int) {
	for line := range strings.Lines(script) {
		line, _, _ = strings.Cut(line, " #")
		line = strings.Trim(line, " \t\n&")
		for start, first := range given {
			if strings.HasPrefix(line, start) {
				follow(t, first)
			}
		}
		if line == "" || elsewhere.MatchString(line) {
			continue
		}
		t.Log("$", line)
		if ran++; server.MatchString(line + " ") {
			serve(t, line)
		} else {
			harness.Shell(t, line)
		}
	}
	return ran
}

func serve(t *testing.T, line string) {
	p := harness.Background(t, "bash", "-c", "exec "+line)
	t.Cleanup(func() {
		if !p.Running() {
			t.Errorf("%s has ended", line)
		}
		p.Signal(syscall.SIGTERM)
		p.Wait()
	})
	if strings.Contains(line, "make-mirror") {
		harness.Shell(t, "synod put mirrored yes --endpoints 10.0.0.1:2379; until etcdctl get mirrored | grep yes; do sleep 0.1; done")
		return
	}
	harness.AwaitOutput(t, p, `(?i)serving|fencing|waiting for|/ui`)
}
