package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/synod/synod/engine"
	"github.com/synod/synod/engine/avalanche"
	"github.com/synod/synod/engine/bullshark"
	"github.com/synod/synod/engine/epaxos"
	"github.com/synod/synod/engine/etcdraft"
	"github.com/synod/synod/engine/hotstuff"
	"github.com/synod/synod/engine/mysticeti"
	"github.com/synod/synod/engine/paxos"
	"github.com/synod/synod/engine/pbft"
	"github.com/synod/synod/engine/pos"
	"github.com/synod/synod/engine/pow"
	"github.com/synod/synod/engine/raft"
	"github.com/synod/synod/engine/tendermint"
	"github.com/synod/synod/engine/vr"
	"github.com/synod/synod/engine/zab"
	"github.com/synod/synod/internal/cluster"
)

// protocols is every engine that the command can run.
var protocols = []engine.Protocol{
	raft.Protocol(),
	paxos.Protocol(),
	vr.Protocol(),
	zab.Protocol(),
	epaxos.Protocol(),
	etcdraft.Protocol(),
	pbft.Protocol(),
	tendermint.Protocol(),
	hotstuff.Protocol(),
	bullshark.Protocol(),
	mysticeti.Protocol(),
	pow.Protocol(),
	pos.Protocol(),
	avalanche.Protocol(),
}

const defaultEngine = "raft"

// protocolNamed finds an engine by its name, in any letter case. Its error is a wrong call.
func protocolNamed(name string) (engine.Protocol, error) {
	var names []string
	for _, p := range protocols {
		if strings.EqualFold(p.Name(), strings.TrimSpace(name)) {
			return p, nil
		}
		names = append(names, p.Name())
	}
	return nil, wrongCall{fmt.Errorf("there is no engine %q; choose from %s", name, strings.Join(names, ", "))}
}

type engineReport struct {
	Name      string `json:"name"`
	Byzantine bool   `json:"byzantine"`
	Timing    string `json:"timing"`
	Finality  string `json:"finality"`
	// MinMembers may run it, and MembersForOneFault outlast a faulty member.
	MinMembers         int `json:"min_members"`
	MembersForOneFault int `json:"members_for_one_fault"`
}

func enginesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "engines",
		Short:   "List the consensus engines, and what each assumes",
		Example: "  synod engines --json",
		Args:    flagsOnly,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			var reports []engineReport
			for _, p := range protocols {
				model := p.Model(1)
				reports = append(reports, engineReport{
					Name: p.Name(), Byzantine: model.Byzantine, Timing: model.Timing, Finality: model.Finality,
					MinMembers: model.MinMembers, MembersForOneFault: cluster.SizeForOneFault(p),
				})
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), reports)
			}
			for _, r := range reports {
				r.print(cmd.OutOrStdout())
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (r engineReport) print(w io.Writer) {
	faults := "members may crash or stall, but not lie"
	if r.Byzantine {
		faults = "members may crash, stall or lie"
	}
	fmt.Fprintf(w, "%s\n  faults:   %s\n  timing:   %s\n  finality: %s\n  members:  at least %d; %d to outlast one fault\n",
		r.Name, faults, r.Timing, r.Finality, r.MinMembers, r.MembersForOneFault)
}
