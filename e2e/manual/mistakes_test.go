package manual

import (
	"strings"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
)

// These call the default ports, so they need the package's own network.
func TestWithNoClusterTheErrorPointsToDev(t *testing.T) {
	t.Setenv("SYNOD_ENDPOINTS", "")
	synod := harness.Synod(t)
	for _, command := range []string{"get", "lock"} {
		harness.Run(t, "", synod, command, "k", "--timeout=100ms").Fails(1, "the addresses of synod dev")
		if o := harness.Run(t, "", synod, command, "k", "--timeout=100ms", "--endpoints=2379"); strings.Contains(o.Stderr, "synod dev") {
			t.Errorf("with an endpoint named, %s says: %s", command, o.Stderr)
		}
	}
}

func TestAnEditedClusterFileIsToldFromAnotherCluster(t *testing.T) {
	install(t)
	t.Chdir(t.TempDir())
	follow(t, `synod init prod --member a=127.0.0.1:2380,127.0.0.1:2379
		synod init other --member a=127.0.0.1:2380,127.0.0.1:2379
		cp -r prod tuned && sed -i '/^engine/a checkpoint_bytes = 65536' tuned/cluster.toml
		cp -r prod weighted && sed -i 's/weight = 1/weight = 2/' weighted/cluster.toml
		synod serve --data-dir prod/a
		synod member list --operator-key prod`)
	for folder, want := range map[string]string{
		"tuned":    "differs from the members' in checkpoint_bytes; only addresses may be edited",
		"weighted": "differs from the members' in the name, key or weight of",
		"other":    "the members are of cluster .* correct --endpoints or --operator-key",
	} {
		harness.Run(t, "", "synod", "member", "list", "--operator-key", folder).Fails(1, want)
	}
}
