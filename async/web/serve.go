package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
)

const (
	opServe = "web.Serve"

	defaultGrace      = 5 * time.Second
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
)

// Option configures Serve and ListenAndServe. A bad one makes the call fail.
type Option struct{ apply func(*server) error }

// Grace sets how long requests have to finish when the server's ctx ends, before they are cancelled. The default is 5 s.
func Grace(d time.Duration) Option {
	return Option{func(s *server) error {
		if d < 0 {
			return fmt.Errorf("web.Grace: the time is %v; pass 0 or more", d)
		}
		s.grace = d
		return nil
	}}
}

// Unwrapped leaves the server's handler on net/http's goroutines, where it may block as http.TimeoutHandler and pprof do.
// Wrap the routes that are to be tasks in Handler.
func Unwrapped() Option {
	return Option{func(s *server) error {
		s.unwrapped = true
		return nil
	}}
}

// ListenAndServe is Serve on a TCP address, which it opens through package gonet. A client has 10 s to send a request's
// header, which may take 1 MiB, and a connection may be idle for 2 minutes. Bodies have no limit of size or time, so that
// they can stream: use http.MaxBytesReader and async.Timeout in the handler.
func ListenAndServe(ctx context.Context, address string, h http.Handler, opts ...Option) error {
	const op = "web.ListenAndServe"
	s, err := newServer(ctx, op, opts)
	if err != nil {
		return err
	}
	if address == "" {
		address = ":http"
	}
	l, err := listen(ctx, address)
	if err != nil {
		return err
	}
	return s.serve(ctx, l, &http.Server{Handler: h, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: idleTimeout})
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

// Serve wraps srv.Handler in Handler and serves l, with TLS and HTTP/2 if srv.TLSConfig is set. It closes l, whatever it
// returns. It changes srv's handler and hooks, keeping their effects, so a Server serves once.
//
// When ctx ends, Serve closes l and gives the requests their grace. It then cancels the rest, hijacked ones too, and a second
// later closes their connections. It returns ctx's error when every handler has returned. A crash of the simulated host, or
// the loop's Close, gives neither delay. If accepting fails, Serve stops in the same way and returns that error. If srv is
// shut down from elsewhere, Serve waits for the requests and returns nil.
func Serve(ctx context.Context, l net.Listener, srv *http.Server, opts ...Option) error {
	if l == nil {
		return errors.New(opServe + ": the listener is nil; pass one from gonet.Listen")
	}
	s, err := newServer(ctx, opServe, opts)
	if err == nil {
		err = checkServer(srv)
	}
	if err != nil {
		_ = l.Close()
		return err
	}
	return s.serve(ctx, l, srv)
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

func newServer(ctx context.Context, op string, opts []Option) (*server, error) {
	if sched.Of(ctx) == nil {
		return nil, errs.NoLoop(op)
	}
	s := &server{grace: defaultGrace, conns: map[net.Conn]bool{}, hijacked: map[net.Conn]struct{}{}}
	for _, o := range opts {
		if o.apply == nil {
			continue
		}
		if err := o.apply(s); err != nil {
			return nil, err
		}
	}
	return s, ctx.Err()
}

// serve runs the server in a task that only a crash or the loop's Close can cancel. That is how it tells those, which give
// no grace, from the end of ctx, also when they come during the grace.
func (s *server) serve(ctx context.Context, l net.Listener, srv *http.Server) error {
	defer l.Close()
	s.install(ctx, srv)
	detached := context.WithoutCancel(ctx)
	t := task.Spawn(detached, func(ctx context.Context) error { return s.run(ctx, l) }, task.Named(opServe))
	if _, err := t.Await(ctx); err != nil && !t.IsDone() {
		s.update(func() { s.stopAsked = true })
	}
	_, err := t.Await(detached)
	switch {
	case err != nil && !t.Cancelled():
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("%s: %w", opServe, context.Cause(s.requestsCtx))
	}
	return nil
}
