package gonet

import (
	"context"
	"net"
	"strings"
	"sync"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
)

// dial is one call of Dial. It tries the addresses of a name in turn.
type dial struct {
	home   *home
	target netio.Address
	done   chan struct{}

	// These belong to the loop.
	addrs   []net.Addr
	attempt netcap.Dialing

	mu      sync.Mutex
	remote  net.Addr // the first address
	conn    net.Conn
	err     error // of the first attempt that has failed
	givenUp bool
}

// Dial is gonet.Dialer.DialContext.
func (h *home) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := h.check("gonet.Dialer.DialContext"); err != nil {
		return nil, err
	}
	h.noteCaller()
	target, err := netio.ParseAddress(netio.DialNetworks, network, address, net.LookupPort)
	switch {
	case err != nil:
	case address == "":
		err = netio.ErrNoAddress
	case ctx.Err() != nil:
		err = contextError(ctx)
	case checkOffLoop("a dial") != nil:
		err = errOnLoop
	default:
		return (&dial{home: h, target: target, done: make(chan struct{})}).await(ctx, address)
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: err}
}

// contextError is ctx's error as a net.Error.
func contextError(ctx context.Context) error { return netio.Final(netio.Interrupted(ctx.Err())) }

func (d *dial) await(ctx context.Context, address string) (net.Conn, error) {
	d.home.submit(address, d.start)
	var interruption error
	select {
	case <-d.done:
	case <-ctx.Done():
		interruption = contextError(ctx)
	case <-d.home.loop.Done():
		interruption = errLoopClosed
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn != nil {
		return d.conn, nil
	}
	if interruption != nil {
		d.err, d.givenUp = interruption, true
		d.home.submit(address, d.abort)
	}
	return nil, &net.OpError{Op: "dial", Net: d.target.Network, Addr: d.remote, Err: d.err}
}

func (d *dial) start() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.givenUp {
		return
	}
	d.addrs, d.err = d.home.resolve(d.target)
	if d.err == nil {
		d.remote = d.addrs[0]
	}
	d.tryNext()
}

func (d *dial) tryNext() {
	if len(d.addrs) == 0 {
		close(d.done)
		return
	}
	d.attempt = d.home.network().Dial(d.home.ctx, d.target.Network, nil, d.addrs[0], d)
	d.addrs = d.addrs[1:]
}

// Run collects the outcome of an attempt.
func (d *dial) Run() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.givenUp {
		return
	}
	raw, err := d.attempt.Result()
	switch network := d.target.Network; {
	case pending(err):
	case err != nil:
		if d.err == nil {
			d.err = err
		}
		d.tryNext()
	case strings.HasPrefix(network, "udp"):
		d.conn = d.home.newConnectedPackets(network, raw)
		close(d.done)
	default:
		d.conn = d.home.newConn(network, raw)
		close(d.done)
	}
}

func (d *dial) abort() {
	if d.attempt != nil {
		d.attempt.Abort()
	}
}
