package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
)

// These commands need the checkout. The first, the whole catalogue, is left to .ci/run.
func TestThePageOnMutants(t *testing.T) {
	t.Chdir("../..")
	page, err := os.ReadFile("docs/mutants.md")
	harness.Check(t, err)
	out := t.TempDir()
	block := strings.NewReplacer("raft-*", "answer-*", "--build broken", "--build "+out+"/broken", "./broken", "cd "+out+" && ! ./broken").
		Replace(shellBlock.FindStringSubmatch(string(page))[1])
	for _, line := range strings.Split(strings.TrimSpace(block), "\n")[1:] {
		harness.Shell(t, line)
	}
	_, err = os.Stat(filepath.Join(out, "bug.html"))
	harness.Check(t, err)
}
