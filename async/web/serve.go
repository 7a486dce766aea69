package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/threadpool"
)

const (
	opServe = "web.Serve"

	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
)

// ListenAndServe is [ServeOn] on a TCP address, which it opens with stream.Listen. An empty address is ":http".
//
// With [Unwrapped], or on a loop that has no network, it is [Serve] instead, on a listener of package gonet. The limits of time
// are then the same, and a request's header may take 1 MiB.
func ListenAndServe(ctx context.Context, address string, h http.Handler, opts ...Option) error {
	const op = "web.ListenAndServe"
	c, err := newConfig(ctx, op, defaultStall, opts)
	if err != nil {
		return err
	}
	if address == "" {
		address = ":http"
	}
	if !c.unwrapped {
		l, err := stream.Listen(ctx, "tcp", address)
		if err == nil {
			return serveOn(ctx, c, l, h)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	l, err := listen(ctx, address)
	if err != nil {
		return err
	}
	return serve(ctx, c, l, standardServer(h))
}

// listen leaves the loop only if address has a name to look up.
func listen(ctx context.Context, address string) (net.Listener, error) {
	open := func(ctx context.Context) (net.Listener, error) { return gonet.Listen(ctx, "tcp", address) }
	host, _, _ := net.SplitHostPort(address) // Listen reports a malformed one.
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return open(ctx)
	}
	return threadpool.ToGoroutine(ctx, open)
}

// Serve wraps srv.Handler in [Handler] and has srv serve l, with TLS and HTTP/2 if srv.TLSConfig is set. It closes l, whatever
// it returns. It changes srv's handler and hooks, keeping their effects, so a Server serves once. The limits are those of srv
// and of opts.
//
// When ctx ends, Serve closes l and the idle connections, and gives the requests their [Grace]. It then cancels the rest,
// hijacked ones too, and a second later closes their connections. It returns ctx's error when every handler has returned.
// A crash of the simulated host, or the loop's Close, gives neither delay. If accepting fails, Serve stops in the same way and
// returns that error. If srv is shut down from elsewhere, Serve waits for the requests and returns nil.
func Serve(ctx context.Context, l net.Listener, srv *http.Server, opts ...Option) error {
	if l == nil {
		return errors.New(opServe + ": the listener is nil; pass one from gonet.Listen")
	}
	c, err := newConfig(ctx, opServe, 0, opts)
	if err == nil {
		err = checkServer(srv)
	}
	if err != nil {
		_ = l.Close()
		return err
	}
	return serve(ctx, c, l, srv)
}

func serve(ctx context.Context, c config, l net.Listener, srv *http.Server) error {
	defer l.Close()
	s := newService(ctx, opServe, c)
	return s.run(ctx, newServer(ctx, s, l, srv))
}

func checkServer(srv *http.Server) error {
	if srv == nil {
		return errors.New(opServe + ": the server is nil; pass &http.Server{Handler: h}")
	}
	if _, served := srv.Handler.(*server); served {
		return errors.New(opServe + ": this http.Server has been served before; make one for each call")
	}
	if c := srv.TLSConfig; c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil {
		return errors.New(opServe + ": the server's TLSConfig has no certificate; set its Certificates or GetCertificate")
	}
	return nil
}
