package stream

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// ListenOption configures Listen and ListenPacket.
type ListenOption struct{ reusePort bool }

// ReusePort lets several sockets, such as one for each loop, bind the same address (SO_REUSEPORT). Linux spreads the
// traffic over them. On other Unix systems the kernel decides which gets it. On Windows and Solaris, listening fails with
// errors.ErrUnsupported.
func ReusePort() ListenOption { return ListenOption{reusePort: true} }

// Listener accepts TCP or Unix streams. It is a net.Listener.
type Listener struct {
	listener netio.Listener
	network  string
}

// Listen listens on address on the network "tcp", "tcp4", "tcp6" or "unix", both as for net.Listen. The loop need not be
// running yet. If ctx ends first, Listen fails with ctx's error. Afterwards ctx has no hold on the Listener.
func Listen(ctx context.Context, network, address string, opts ...ListenOption) (*Listener, error) {
	ln := &Listener{network: network}
	err := bind(ctx, "stream.Listen", netio.StreamNetworks, network, address, func(l *sched.Loop, n netcap.Network, local net.Addr) error {
		raw, err := n.Listen(ctx, network, local, slices.Contains(opts, ReusePort()))
		if err == nil {
			ln.listener.Init(l, raw)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ln, nil
}

// bind resolves address and calls open with it, on the loop.
func bind(ctx context.Context, op string, known []string, network, address string,
	open func(*sched.Loop, netcap.Network, net.Addr) error,
) error {
	l := sched.Of(ctx)
	if l == nil {
		return errs.NoLoop(op)
	}
	withNetwork := func(fn func(netcap.Network) error) error {
		return await.Call(ctx, l, op, func() error {
			n, err := netio.NetworkOf(l, op)
			if err != nil {
				return err
			}
			return fn(n)
		})
	}
	var resolver netcap.Network
	var addrs []net.Addr
	err := withNetwork(func(n netcap.Network) error { resolver = n; return nil })
	if err == nil {
		addrs, err = resolve(ctx, l, resolver, known, network, address)
	}
	if err != nil {
		return opError("listen", network, nil, nil, err)
	}
	local := addrs[max(slices.IndexFunc(addrs, isIPv4), 0)] // Like package net, this prefers IPv4.
	return opError("listen", network, nil, local, withNetwork(func(n netcap.Network) error { return open(l, n, local) }))
}

// Accept returns the next connection, a *Conn, suspending the task until there is one. If the task's innermost scope ends
// first, Accept fails with that error, which is not Temporary, and the connection is left for the next call.
func (l *Listener) Accept() (net.Conn, error) {
	c := &Conn{network: l.network}
	if err := l.listener.Accept("stream.Listener.Accept", &c.conn); err != nil {
		return nil, l.wrap("accept", netio.Final(err))
	}
	return c, nil
}

// Close stops listening, and removes a Unix socket's file unless another has replaced it, so a new listener can be
// renamed over an old one's path. A waiting Accept fails with net.ErrClosed. Connections that have been accepted stay open.
func (l *Listener) Close() error { return l.wrap("close", l.listener.Close()) }

// Addr returns the address that l listens on, with the port that it was given.
func (l *Listener) Addr() net.Addr { return l.listener.LocalAddr() }

// SetDeadline makes Accept, waiting or later, fail with os.ErrDeadlineExceeded from t on. The zero time means never.
func (l *Listener) SetDeadline(t time.Time) error {
	return l.wrap("set", l.listener.SetDeadline(t, true, false))
}

func (l *Listener) wrap(op string, err error) error {
	return opError(op, l.network, nil, l.Addr(), err)
}
