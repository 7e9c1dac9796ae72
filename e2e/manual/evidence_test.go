package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
	"github.com/synod/synod/engine"
	"github.com/synod/synod/engine/pbft"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/disk"
	"github.com/synod/synod/internal/evidence"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/wire"
)

// The output has "..." for lines that are left out.
func TestTheEvidenceTranscript(t *testing.T) {
	page, err := os.ReadFile("../../docs/byzantine.md")
	harness.Check(t, err)
	install(t)
	t.Chdir(t.TempDir())
	follow(t, "synod init prod --engine pbft --member n1=127.0.0.1:2380,127.0.0.1:2379 --member n2=127.0.0.1:2382,127.0.0.1:2381"+
		" --member n3=127.0.0.1:2384,127.0.0.1:2383 --member n4=127.0.0.1:2386,127.0.0.1:2385")
	t.Run("n2 has run before", func(t *testing.T) { serve(t, "synod serve --data-dir prod/n2") })
	plantProof(t, "prod/n1", "prod/n2")
	for _, name := range []string{"n1", "n2", "n3", "n4"} {
		serve(t, "synod serve --data-dir prod/"+name)
	}
	harness.Eventually(t, "n2 made its claim", func() bool {
		return strings.Contains(harness.Run(t, "", "synod", "status").Stdout, "n2 claims")
	})

	steps := harness.Transcript(string(page))
	if steps == nil {
		t.Fatal("the page has no transcript")
	}
	for _, step := range steps {
		want := strings.ReplaceAll(regexp.QuoteMeta(step.Output+"\n"), `\.\.\.`+"\n", `(.*\n)*`)
		if o := harness.Run(t, "", strings.Fields(step.Line)...); o.Code != step.Code || !regexp.MustCompile("^"+want+"$").MatchString(o.Stdout) {
			t.Errorf("%s: got exit code %d and\n%s%s", step.Line, o.Code, o.Stdout, o.Stderr)
		}
	}
}

// plantProof leaves with a stopped witness what it would store on seeing the lie
// that the page shows. Package command has a member tell one for real.
func plantProof(t *testing.T, liarDir, witnessDir string) {
	liar, err := cluster.ReadFolder(liarDir)
	harness.Check(t, err)
	witness, err := cluster.ReadFolder(witnessDir)
	harness.Check(t, err)
	genesis := liar.Cluster.Genesis(pbft.Protocol())
	p := evidence.Proof{Epoch: 1, Liar: liar.Member().ID}
	p.Signer, p.Slot, p.Digests = genesis.Find(p.Liar), engine.Slot{Kind: "prepare", Height: 6}, [2]engine.Digest{{1}, {2}}
	for i, d := range p.Digests {
		p.Signatures[i] = membership.Ed25519(liar.Key)(genesis).Sign(engine.Claim{Slot: p.Slot, Digest: d})
	}
	harness.Check(t, disk.WriteRecord(witness.Data(), "evidence", "SYNODEVD", 1, p.Append(wire.AppendCount(nil, 1))))
}
