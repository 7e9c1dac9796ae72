package members

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/synod/synod/e2e/internal/harness"
	"github.com/synod/synod/e2e/testbed"
)

// TestTheRunbook runs the console blocks of docs/operations.md, whose output has "..." for
// what is left out. Commands that only look are repeated until they show that.
func TestTheRunbook(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	harness.Check(t, err)
	var addresses []string
	ports := harness.Ports(t)
	for host := 1; host <= 9; host++ {
		addresses = append(addresses, fmt.Sprintf("10.0.0.%d:2379", host), ports.Addr(2*host), fmt.Sprintf("10.0.0.%d:2380", host), ports.Addr(2*host+1))
	}
	r := &reader{t: t, synod: harness.Synod(t), jobs: map[string]*testbed.Process{}}
	t.Chdir(t.TempDir())
	for _, step := range harness.Transcript(strings.NewReplacer(addresses...).Replace(string(page))) {
		r.follow(step.Line, step.Output, step.Code)
	}
	if len(r.jobs) == 0 {
		t.Error("the page starts no member")
	}
}

// A reader does what a shell would with the page's commands.
type reader struct {
	t          *testing.T
	synod      string
	invitation string
	// jobs are by their folder.
	jobs map[string]*testbed.Process
}

func (r *reader) follow(line, output string, code int) {
	r.t.Log("$", line)
	words := strings.Fields(strings.ReplaceAll(line, "INVITATION", r.invitation))
	switch words[0] {
	case "export":
		name, value, _ := strings.Cut(words[1], "=")
		r.t.Setenv(name, value)
		return
	case "kill":
		job := r.jobs[strings.TrimPrefix(words[1], "%?")]
		job.Signal(syscall.SIGTERM)
		job.Wait()
		return
	case "synod":
		words[0] = r.synod
	}
	if last := len(words) - 1; words[last] == "&" {
		r.jobs[words[3]] = harness.Background(r.t, words[:last]...)
		return
	}
	pattern := strings.NewReplacer(`\.\.\.`+"\n", `(?s:.*)`, `\.\.\.`, `.*`, "INVITATION", `(\S+)`).Replace(regexp.QuoteMeta(output))
	want := regexp.MustCompile("(?m)^" + pattern + "$")
	looks := words[1] == "status" || strings.Contains(line, "member list")
	harness.Eventually(r.t, line+" printed "+output, func() bool {
		o := harness.Run(r.t, "", words...)
		match := want.FindStringSubmatch(o.Stdout + o.Stderr)
		as := o.Code == code && (match != nil || output == "")
		if !as && !looks {
			r.t.Fatalf("got exit code %d and\n%s%s", o.Code, o.Stdout, o.Stderr)
		}
		if len(match) > 1 {
			r.invitation = match[1]
		}
		return as
	})
}
