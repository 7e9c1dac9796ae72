package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/synod/synod"
	"github.com/synod/synod/internal/cluster"
	"github.com/synod/synod/internal/etcdapi"
	"github.com/synod/synod/internal/founding"
	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/live"
)

// serve opens the client ports, and answers on them until ctx ends.
func (c *Config) serve(ctx context.Context, node *synod.Node, store *kv.Store, founder *founding.Founder) error {
	self, o := node.Cluster().Self, c.API
	urls, remedy := slices.Concat(c.Clients, c.Probes), "change the flag that names it"
	if c.Clients == nil {
		urls = slices.Insert(urls, 0, URL{Addr: self.ClientAddr, TLS: c.ClientTLS != nil})
		remedy = "change it in every member's " + cluster.FileName
	}
	listeners, err := listen(urls)
	if err != nil {
		return fmt.Errorf("member %s cannot listen for clients: %w; free that address, or %s", self.Name, err, remedy)
	}
	clients := len(urls) - len(c.Probes)
	var open []string
	for i, l := range listeners {
		if urls[i].TLS {
			listeners[i] = tls.NewListener(l, c.ClientTLS.Server(etcdapi.Protocols...))
		} else if i < clients && exposed(l) {
			open = append(open, urls[i].Addr)
		}
	}
	o.MoreListeners, o.ProbeListeners, o.OwnURLs = listeners[1:clients], listeners[clients:], c.ownURLs(self, urls[:clients])
	if len(o.OwnURLs) > 0 && strings.HasPrefix(o.OwnURLs[0], "https://") {
		o.Page.TLS = c.ClientTLS
	}

	var wg sync.WaitGroup
	defer wg.Wait()
	// Clients are served until the lead has been handed over.
	signalled := ctx
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	wg.Go(func() {
		defer stop()
		select {
		case <-signalled.Done():
			c.resign(ctx, node)
		case <-ctx.Done():
		}
	})
	wg.Go(func() { founder.Welcome(ctx, live.Of(node)) })
	wg.Go(func() { c.announce(ctx, node) })
	wg.Go(func() { c.warnOf(ctx, open, node, store) })
	return etcdapi.Serve(ctx, listeners[0], node, store, o)
}

func (c *Config) ownURLs(self synod.Member, listening []URL) (urls []string) {
	for _, u := range c.Advertised {
		urls = append(urls, u.String())
	}
	switch listed := func(u URL) bool { return u.Addr == self.ClientAddr }; {
	case urls == nil && self.ClientAddr != "":
		own := listening[max(slices.IndexFunc(listening, listed), 0)]
		return []string{URL{Addr: self.ClientAddr, TLS: own.TLS}.String()}
	case urls != nil && !slices.ContainsFunc(c.Advertised, listed):
		c.API.Logger.Warn("the other members still give clients this member's earlier address; change it in every member's "+cluster.FileName, "address", self.ClientAddr)
	}
	return urls
}

// warnOf names the ports that other machines can reach without TLS, unless auth guards them.
func (c *Config) warnOf(ctx context.Context, open []string, node *synod.Node, store *kv.Store) {
	if open == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = node.Read(ctx, nil) // without a quorum, what the member has applied so far must do
	if store.Permit(kv.AnyUser) == nil {
		c.API.Logger.Warn("listening beyond loopback with neither TLS nor auth: whoever reaches the port can read and change every key", "addresses", open)
	}
}

// announce tells systemd, if it is listening, once the member can serve.
func (c *Config) announce(ctx context.Context, node *synod.Node) {
	for node.Read(ctx, nil) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		c.API.Logger.Warn("cannot tell systemd that the member is ready", "error", err)
	}
}

// listen opens all the addresses, or none.
func listen(urls []URL) (listeners []net.Listener, err error) {
	for _, u := range urls {
		l, err := net.Listen("tcp", u.Addr)
		if err != nil {
			for _, l := range listeners {
				_ = l.Close()
			}
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

// exposed reports whether other machines can reach a listener.
func exposed(l net.Listener) bool { return !l.Addr().(*net.TCPAddr).IP.IsLoopback() }
