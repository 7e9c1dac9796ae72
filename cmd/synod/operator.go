package main

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/remote"
)

// operatorFlags are those of the commands that concern the membership.
type operatorFlags struct {
	clientFlags
	keyPath string
}

func (f *operatorFlags) add(cmd *cobra.Command) {
	f.clientFlags.add(cmd)
	cmd.Flags().StringVar(&f.keyPath, "operator-key", os.Getenv("SYNOD_OPERATOR_KEY"),
		"the `file` that synod init made, with its "+cluster.FileName+" beside it; SYNOD_OPERATOR_KEY sets the default")
}

// action is the client's, with the membership at hand.
func (f *operatorFlags) action(do func(*cobra.Command, *remote.Operator, []string) error) func(*cobra.Command, []string) error {
	return f.clientFlags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
		file, key, err := f.readKey()
		if err != nil {
			return wrongCall{fmt.Errorf("--operator-key: %w", err)}
		}
		o, err := client.Operate(cmd.Context(), protocols, file, key)
		if err != nil {
			return err
		}
		return do(cmd, o, args)
	})
}

func (f *operatorFlags) readKey() (*cluster.Cluster, ed25519.PrivateKey, error) {
	if f.keyPath == "" {
		return nil, nil, nil
	}
	if _, err := os.Stat(f.keyPath); err != nil {
		return nil, nil, err
	}
	path := fileAt(f.keyPath, cluster.OperatorKeyName)
	file, err := cluster.Load(filepath.Join(filepath.Dir(path), cluster.FileName))
	if err != nil {
		return nil, nil, fmt.Errorf("%w; keep the cluster's file beside the key", err)
	}
	key, err := file.ReadOperatorKey(path)
	return file, key, err
}

// A membershipReport is what each of these commands prints as JSON.
type membershipReport struct {
	Epoch   uint64         `json:"epoch"`
	Engine  string         `json:"engine"`
	Members []memberReport `json:"members"`
	// MayFail and MayLie are weights.
	MayFail    uint64 `json:"may_fail"`
	MayLie     uint64 `json:"may_lie"`
	Invitation string `json:"invitation,omitempty"`
}

type memberReport struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Peer   string `json:"peer"`
	Client string `json:"client"`
	// State is voter, learner, or unstarted until it has shown a key.
	State    string `json:"state"`
	Weight   uint64 `json:"weight"`
	Replaces string `json:"replaces,omitempty"`
}

func reportMembership(file *cluster.Cluster, c *membership.Config) membershipReport {
	r := membershipReport{Epoch: uint64(c.Epoch), Engine: c.Engine, MayFail: uint64(c.Down), MayLie: uint64(c.Lying)}
	for _, m := range c.Members {
		m = file.Locate(m)
		member := memberReport{ID: m.ID.String(), Name: m.Name, Peer: m.Peer, Client: m.Client, State: "voter", Weight: uint64(m.Weight)}
		if len(m.Key) == 0 {
			member.State = "unstarted"
		} else if m.Weight == 0 {
			member.State = "learner"
		}
		if m.Replaces != 0 {
			member.Replaces = m.Replaces.String()
		}
		r.Members = append(r.Members, member)
	}
	return r
}

func (r membershipReport) summary() string {
	var weight uint64
	for _, m := range r.Members {
		weight += m.Weight
	}
	return fmt.Sprintf("Epoch %d runs %s. Of %d votes, %d may fail and %d may lie.\n", r.Epoch, r.Engine, weight, r.MayFail, r.MayLie)
}

// conclude prints the report if JSON was asked for, and otherwise the text.
func (f *operatorFlags) conclude(cmd *cobra.Command, r membershipReport, text string) error {
	if f.json {
		return printJSON(cmd.OutOrStdout(), r)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}

// findMember takes a name or an ID, in any letter case.
func findMember(o *remote.Operator, word string) (membership.Member, error) {
	word = strings.TrimSpace(word)
	var found membership.Member
	var matches, all []string
	for _, m := range o.Now().Members {
		if all = append(all, label(m)); word != "" && strings.EqualFold(word, m.Name) || strings.EqualFold(strings.TrimLeft(word, "0"), m.ID.String()) {
			found, matches = o.File.Locate(m), append(matches, m.ID.String())
		}
	}
	switch len(matches) {
	case 0:
		return found, fmt.Errorf("there is no member %q; choose from %s", word, strings.Join(all, ", "))
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%s is being replaced, so two members have that name: %s is the old one, and %s the new; give one of those IDs. "+
		"To start the replacement over, remove the new one", word, matches[0], matches[1])
}

func label(m membership.Member) string {
	if m.Name == "" {
		return m.ID.String()
	}
	return m.Name
}
