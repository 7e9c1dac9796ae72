package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/cluster"
)

func initCommand() *cobra.Command {
	var flags foundingFlags
	cmd := &cobra.Command{
		Use:   "init DIR --member NAME=PEER_ADDR,CLIENT_ADDR ...",
		Short: "Make a new cluster: a folder for each member",
		Long: "Init writes DIR/cluster.toml, and for each member a folder DIR/NAME with its secret key.\n" +
			"Move each folder to its member's host, and run synod serve there. Nothing is overwritten.",
		Example: "  synod init prod --member a=10.0.0.1:2380,10.0.0.1:2379 \\\n" +
			"    --member b=10.0.0.2:2380,10.0.0.2:2379 --member c=10.0.0.3:2380,10.0.0.3:2379",
		Args: arguments(1, 1, "DIR"),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			c, err := flags.cluster()
			if err != nil {
				return err
			}
			return flags.found(cmd, args[0], c, nil)
		}),
	}
	flags.add(cmd)
	return cmd
}

// foundingFlags are those of every command that makes a cluster.
type foundingFlags struct {
	engine            string
	members, gateways []string
	json              bool
}

func (f *foundingFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.engine, "engine", defaultEngine, "the consensus engine; see synod engines")
	cmd.Flags().StringArrayVar(&f.members, "member", nil, "a member, as `NAME=PEER_ADDR,CLIENT_ADDR`; give one flag for each")
	cmd.Flags().StringSliceVar(&f.gateways, "gateway", nil, "make a key for a gateway of this `NAME`; the cluster then accepts only writes that a gateway has signed")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

func (f *foundingFlags) cluster() (c cluster.Cluster, _ error) {
	protocol, err := protocolNamed(f.engine)
	if err != nil {
		return c, err
	}
	c.Engine = protocol.Name()
	if c.Members, err = parseMembers(f.members); err != nil {
		return c, wrongCall{err}
	}
	for _, name := range f.gateways {
		c.Gateways = append(c.Gateways, cluster.Gateway{Name: strings.TrimSpace(name)})
	}
	if err := c.Suits(protocol); err != nil {
		return c, wrongCall{err}
	}
	return c, nil
}

// A foundingReport says where the files of a new cluster are.
type foundingReport struct {
	Engine      string   `json:"engine"`
	Cluster     string   `json:"cluster_file"`
	OperatorKey string   `json:"operator_key"`
	Folders     []string `json:"folders"`
	GatewayKeys []string `json:"gateway_keys,omitempty"`
}

// found makes a cluster, and says how to start it.
func (f *foundingFlags) found(cmd *cobra.Command, dir string, c cluster.Cluster, state io.WriterTo) error {
	if err := cluster.InitWith(dir, c, state); err != nil {
		return blameInvalid(err)
	}
	r := foundingReport{Engine: c.Engine, Cluster: filepath.Join(dir, cluster.FileName), OperatorKey: filepath.Join(dir, cluster.OperatorKeyName)}
	for _, m := range c.Members {
		r.Folders = append(r.Folders, filepath.Join(dir, m.Name))
	}
	for _, g := range c.Gateways {
		r.GatewayKeys = append(r.GatewayKeys, filepath.Join(dir, g.KeyName()))
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), r)
	}
	r.print(cmd.OutOrStdout())
	return nil
}

func (r foundingReport) print(w io.Writer) {
	fmt.Fprintf(w, "Made a %s cluster of %d. Move each folder to its host, and run there:\n", r.Engine, len(r.Folders))
	for _, folder := range r.Folders {
		fmt.Fprintf(w, "  synod serve --data-dir %s\n", shellWord(folder))
	}
	if r.GatewayKeys != nil {
		fmt.Fprintln(w, "Only its gateways can write. Keep their keys from the members, and run beside each application:")
	}
	for _, key := range r.GatewayKeys {
		fmt.Fprintf(w, "  synod gateway --cluster %s --key %s\n", shellWord(r.Cluster), shellWord(key))
	}
}

func parseMembers(specs []string) (members []cluster.Member, err error) {
	const form = "NAME=PEER_ADDR,CLIENT_ADDR, as in a=10.0.0.1:2380,10.0.0.1:2379"
	if len(specs) == 0 {
		return nil, errors.New("no member is named; for each, add --member " + form)
	}
	for _, spec := range specs {
		name, addrs, _ := strings.Cut(spec, "=")
		peer, client, _ := strings.Cut(addrs, ",")
		if strings.TrimSpace(client) == "" || strings.Contains(client, ",") {
			return nil, fmt.Errorf("--member %q is not %s; give each member a flag of its own", spec, form)
		}
		members = append(members, cluster.Member{Name: strings.TrimSpace(name), Peer: peer, Client: client, Weight: 1})
	}
	return members, nil
}

// blameInvalid makes a wrong call of an error that lies in the cluster asked for.
func blameInvalid(err error) error {
	if errors.Is(err, cluster.ErrInvalid) {
		return wrongCall{err}
	}
	return err
}
