package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/synod/synod/internal/certs"
	"github.com/synod/synod/internal/devcluster"
	"github.com/synod/synod/internal/remote"
)

// clientFlags are those of every command that calls a running cluster.
type clientFlags struct {
	endpoints []string
	timeout   time.Duration
	json      bool
	tls       certs.Files
	user      string
}

func (f *clientFlags) add(cmd *cobra.Command) {
	// With all three of synod dev's members, a call outlasts the first one's death.
	var dev []string
	for i := range 3 {
		dev = append(dev, devcluster.Endpoint(remote.DefaultPort, i))
	}
	fallback := cmp.Or(os.Getenv("SYNOD_ENDPOINTS"), strings.Join(dev, ","))
	cmd.Flags().StringSliceVar(&f.endpoints, "endpoints", strings.Split(fallback, ","), "client addresses of members, as `ADDR,...`; SYNOD_ENDPOINTS sets the default")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Second, "how long to keep trying the members")
	cmd.Flags().StringVar(&f.tls.CA, "cacert", "", "use TLS, and trust the roots in this `file`")
	cmd.Flags().StringVar(&f.tls.Cert, "cert", "", "use TLS, and show the certificate in this `file`")
	cmd.Flags().StringVar(&f.tls.Key, "key", "", "the `file` of that certificate's key")
	cmd.Flags().StringVar(&f.user, "user", "", "log in as `NAME:PASSWORD` if the cluster has auth on; SYNOD_USER does the same, and keeps it out of the process list")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

// action is the package's action, with a client.
func (f *clientFlags) action(do func(*cobra.Command, *remote.Client, []string) error) func(*cobra.Command, []string) error {
	return action(func(cmd *cobra.Command, args []string) error {
		endpoints, err := remote.ParseEndpoints(strings.Join(f.endpoints, ","))
		if err != nil {
			return wrongCall{err}
		}
		if f.timeout <= 0 {
			return wrongCall{errors.New("--timeout must be more than zero")}
		}
		client := remote.New(endpoints, f.timeout)
		defer client.Close()
		if client.TLS, err = f.tlsConfig(); err != nil {
			return wrongCall{err}
		}
		user, password, err := f.login()
		if err != nil {
			return wrongCall{err}
		}
		client.SetUser(user, password)
		if err = do(cmd, client, args); remote.Unanswered(err) && cmd.Context().Err() == nil {
			return pointToDev(cmd, err)
		}
		return err
	})
}

// pointToDev tells a user who named no endpoints whose have been tried.
func pointToDev(cmd *cobra.Command, err error) error {
	if cmd.Flags().Changed("endpoints") || os.Getenv("SYNOD_ENDPOINTS") != "" {
		return err
	}
	return fmt.Errorf("%w\nThose are the addresses of synod dev. Run that, or name your cluster with --endpoints or SYNOD_ENDPOINTS", err)
}

// tlsConfig returns nil if no file is named.
func (f *clientFlags) tlsConfig() (*tls.Config, error) {
	if f.tls == (certs.Files{}) {
		return nil, nil
	}
	source, err := certs.Load(f.tls, certs.Policy{}, slog.Default())
	if err != nil {
		return nil, err
	}
	return source.Client(""), nil // gRPC fills in each endpoint's host
}

func (f *clientFlags) login() (user, password string, _ error) {
	login := cmp.Or(f.user, os.Getenv("SYNOD_USER"))
	user, password, found := strings.Cut(login, ":")
	if login != "" && (!found || user == "") {
		return "", "", errors.New("give the user as NAME:PASSWORD")
	}
	return user, password, nil
}

// print writes one of etcd's messages as a line of JSON if that was asked for, and otherwise the text.
func (f *clientFlags) print(w io.Writer, m proto.Message, format string, args ...any) error {
	if !f.json {
		_, err := fmt.Fprintf(w, format, args...)
		return err
	}
	line, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", line)
	}
	return err
}

// An idempotencyKey is a flag that holds only what gRPC metadata can carry.
type idempotencyKey string

func (k *idempotencyKey) add(cmd *cobra.Command) {
	cmd.Flags().Var(k, "idempotency-key", "of all commands with this key only the first is applied (default: a fresh one)")
}

func (k *idempotencyKey) String() string { return string(*k) }
func (*idempotencyKey) Type() string     { return "string" }

func (k *idempotencyKey) Set(text string) error {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("use one or more printable ASCII characters")
	}
	*k = idempotencyKey(text)
	return nil
}

// A revisionFlag is never negative.
type revisionFlag int64

func (r *revisionFlag) String() string { return strconv.FormatInt(int64(*r), 10) }
func (*revisionFlag) Type() string     { return "int" }

func (r *revisionFlag) Set(text string) error {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
	if err != nil {
		return errors.New("a revision is a whole number, from 1")
	}
	*r = revisionFlag(n)
	return nil
}
