package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/evidence"
	"github.com/synod/synod/internal/membership"
	"github.com/synod/synod/internal/remote"
)

func evidenceCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "evidence",
		Short: "Fetch and check proof that a member has lied",
		Long: "Under a Byzantine engine, two conflicting statements with one member's signature prove that it is\n" +
			"faulty, or that its key is in other hands. Members keep such proof, and anyone can check it.",
		Example: "  synod evidence fetch proof.pem\n  synod evidence verify proof.pem --cluster prod/cluster.toml",
	}, evidenceFetchCommand(), evidenceVerifyCommand())
}

type fetchReport struct {
	Member string `json:"member"`
	Proofs int    `json:"proofs"`
	Error  string `json:"error,omitempty"`
}

func evidenceFetchCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:   "fetch FILE",
		Short: "Save the members' proofs in a new file",
		Long: "Fetch asks every member, since a liar would hand over nothing. It checks no proof, and overwrites\n" +
			"no file. It fails if it gets no proof.",
		Example: "  synod evidence fetch proof.pem --endpoints 10.0.0.1:2379",
		Args:    outputArgument,
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, args []string) error {
			members, err := client.Members(cmd.Context())
			if err != nil {
				return err
			}
			var text []byte
			var reports []fetchReport
			for _, m := range members {
				r := fetchReport{Member: m.Name, Error: m.Error}
				if m.Status != nil && m.Accuses != nil {
					if d, err := client.Evidence(cmd.Context(), m); err != nil {
						r.Error = err.Error()
					} else {
						r.Proofs, text = len(d.Proofs), append(text, d.Text()...)
					}
				}
				reports = append(reports, r)
			}
			if err := printFetched(cmd.OutOrStdout(), reports, flags.json); err != nil {
				return err
			}
			if text == nil {
				return errors.New("no member has given a proof, so no file was written")
			}
			return writeNew(args[0], text)
		}),
	}
	flags.add(cmd)
	return cmd
}

func printFetched(w io.Writer, reports []fetchReport, asJSON bool) error {
	if asJSON {
		return printJSON(w, reports)
	}
	for _, r := range reports {
		switch {
		case r.Error != "":
			fmt.Fprintf(w, "%s: %s\n", r.Member, r.Error)
		case r.Proofs == 1:
			fmt.Fprintf(w, "%s: 1 proof\n", r.Member)
		default:
			fmt.Fprintf(w, "%s: %d proofs\n", r.Member, r.Proofs)
		}
	}
	return nil
}

type verdictReport struct {
	Liars []liarReport `json:"liars"`
	// Refused says why each block that does not hold, does not.
	Refused []string `json:"refused"`
}

type liarReport struct {
	Name    string    `json:"name"`
	ID      string    `json:"id"`
	Key     string    `json:"key"`
	Epoch   uint64    `json:"epoch"`
	Kind    string    `json:"kind"`
	Height  uint64    `json:"height"`
	Round   uint64    `json:"round"`
	Digests [2]string `json:"digests"`
}

func evidenceVerifyCommand() *cobra.Command {
	var clusterPath string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify FILE --cluster CLUSTER_FILE",
		Short: "Check a file of proofs, with only the cluster file",
		Long: "Verify names each member that FILE proves to have lied. It needs no network and no secret.\n" +
			"It exits 0 if every proof holds, and 1 if any does not.",
		Example: "  synod evidence verify proof.pem --cluster prod/cluster.toml",
		Args:    arguments(1, 1, "FILE"),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			genesis, err := readGenesis(clusterPath)
			if err != nil {
				return wrongCall{err}
			}
			dossiers, err := readDossiers(args[0])
			if err != nil {
				return wrongCall{err}
			}
			verdict := judge(dossiers, genesis)
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), verdict)
			} else {
				verdict.print(cmd.OutOrStdout())
			}
			if err == nil && len(verdict.Refused) > 0 {
				return errReported
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&clusterPath, "cluster", cluster.FileName, "the `CLUSTER_FILE` that synod init made, or its folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func readGenesis(path string) (*membership.Config, error) {
	c, protocol, err := loadCluster(fileAt(path, cluster.FileName))
	if err != nil {
		return nil, err
	}
	return c.Genesis(protocol), nil
}

func readDossiers(path string) ([]evidence.Dossier, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, evidence.MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	dossiers, err := evidence.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return dossiers, nil
}

// judge keeps the first proof against each key. A false block casts no doubt on the others.
func judge(dossiers []evidence.Dossier, genesis *membership.Config) verdictReport {
	v := verdictReport{Liars: []liarReport{}, Refused: []string{}}
	for i, d := range dossiers {
		findings, err := d.Verify(genesis)
		if err != nil {
			v.Refused = append(v.Refused, fmt.Sprintf("block %d does not hold: %v", i+1, err))
		}
		for _, f := range findings {
			key := fmt.Sprintf("%x", f.Member.Key)
			if !slices.ContainsFunc(v.Liars, func(l liarReport) bool { return l.Key == key }) {
				v.Liars = append(v.Liars, liarReport{
					Name: f.Member.Name, ID: f.Liar.String(), Key: key, Epoch: uint64(f.Epoch), Kind: f.Kind, Height: f.Height, Round: f.Round,
					Digests: [2]string{fmt.Sprintf("%x", f.Digests[0]), fmt.Sprintf("%x", f.Digests[1])},
				})
			}
		}
	}
	return v
}

// print quotes the kind, which the liar chose.
func (v verdictReport) print(w io.Writer) {
	for _, l := range v.Liars {
		fmt.Fprintf(w, "Proven: %s signed two different %q statements for epoch %d, height %d, round %d.\n  key      %s\n  digests  %s\n           %s\n",
			l.Name, l.Kind, l.Epoch, l.Height, l.Round, l.Key, l.Digests[0], l.Digests[1])
	}
	for _, reason := range v.Refused {
		fmt.Fprintf(w, "Not proven: %s.\n", reason)
	}
}
