package locking

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
)

var fileBlock = regexp.MustCompile("(?s)```\\w+\n((?:#!.*?\n)?(?:#|--) ([\\w.]+)\n.*?)```")

// TestThePage runs the console blocks of docs/locks.md in one shell. A command starts with "$ ", and the
// lines after it are all that it prints, with "..." for what varies. A block that starts with a name is a file.
func TestThePage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/locks.md")
	harness.Check(t, err)
	c, pg, dir := harness.StartSynod(t, harness.Options{}), harness.StartPostgres(t), t.TempDir()
	for _, file := range fileBlock.FindAllSubmatch(page, -1) {
		harness.Check(t, os.WriteFile(filepath.Join(dir, string(file[2])), file[1], 0o600))
	}
	var script, want strings.Builder
	for _, step := range harness.Transcript(string(page)) {
		if fmt.Fprintln(&script, step.Line); step.Output != "" {
			want.WriteString(strings.ReplaceAll(regexp.QuoteMeta(step.Output+"\n"), `\.\.\.`, `[^\n]*`))
		}
	}
	if !strings.Contains(want.String(), "stale") {
		t.Fatal("the page shows no refusal")
	}
	server, err := url.Parse(pg.URL)
	harness.Check(t, err)
	harness.Run(t, "", "env", "--chdir", dir, "PATH="+filepath.Dir(harness.Synod(t))+":"+os.Getenv("PATH"),
		"SYNOD_ENDPOINTS="+strings.Join(c.Endpoints(), ","), "PGHOST="+server.Hostname(), "PGPORT="+server.Port(), "PGUSER=test", "PGDATABASE=postgres",
		"bash", "-c", "exec 2>&1\n"+script.String()).Prints(want.String())
}
