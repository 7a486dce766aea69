package stream

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// attemptDelay is how long one address has before the next joins the race (RFC 8305, section 5).
const attemptDelay = 250 * time.Millisecond

const opDial = "stream.Dial"

// DialOption configures Dial.
type DialOption struct{ local net.Addr }

// LocalAddr makes Dial connect from a, which is a *net.TCPAddr, *net.UDPAddr or *net.UnixAddr to suit the network.
func LocalAddr(a net.Addr) DialOption { return DialOption{a} }

// Dial connects to address on the network "tcp", "tcp4", "tcp6", "unix", "udp", "udp4" or "udp6", both as for net.Dial.
//
// A name is resolved off the loop through net.DefaultResolver, and never behind the thread pool's work. Its addresses then race
// as in RFC 8305: IPv6 and IPv4 alternate, and each attempt starts 250 ms after the last, or as soon as one has failed. The
// first to connect wins, and the others are closed. If all fail, the error is the earliest.
//
// Over UDP each Write sends one datagram, and each Read takes one from that address, cut to fit. A datagram that has found the
// port closed makes the next call fail with ECONNREFUSED.
//
// If ctx ends first, Dial fails with ctx's error and leaves no connection. Afterwards ctx has no hold on the Conn.
func Dial(ctx context.Context, network, address string, opts ...DialOption) (*Conn, error) {
	l := sched.Of(ctx)
	f, err := sched.Begin(l, opDial)
	if err != nil {
		return nil, err
	}
	if l == nil {
		return nil, errs.NoLoop(opDial)
	}
	d := &dialer{network: network}
	for _, o := range opts {
		if !isNil(o.local) {
			d.local = o.local
		}
	}
	c := &Conn{network: network}
	err = await.ByProxy(ctx, l, f, opDial, func(ctx context.Context, f *sched.Fiber) error {
		await.Pause(f)
		raw, err := d.dial(ctx, f, address)
		wanted := await.Resume(f)
		switch {
		case err != nil:
			return err
		case !wanted:
			return raw.Close()
		}
		c.conn.Init(l, raw)
		return nil
	})
	if err == nil {
		return c, nil
	}
	if _, wrapped := err.(*net.OpError); wrapped { //nolint:errorlint // Only the outermost counts.
		return nil, err
	}
	return nil, opError("dial", network, d.local, nil, err)
}

// dialer is one call of Dial, on the loop.
type dialer struct {
	network string
	local   net.Addr

	attempts []attempt
	changed  sched.WaitList
	failure  error // of the first attempt that has failed
}

type attempt struct {
	netcap.Dialing
	remote net.Addr
}

func (d *dialer) dial(ctx context.Context, f *sched.Fiber, address string) (netcap.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if address == "" && slices.Contains(netio.DialNetworks, d.network) {
		return nil, netio.ErrNoAddress
	}
	n, err := netio.NetworkOf(f.Loop(), opDial)
	if err != nil {
		return nil, err
	}
	addrs, err := resolve(ctx, f.Loop(), n, netio.DialNetworks, d.network, address)
	if err != nil {
		return nil, err
	}
	if d.local != nil && d.local.Network() != addrs[0].Network() {
		return nil, &net.AddrError{Err: "mismatched local address type", Addr: d.local.String()}
	}
	if ip := ipOf(d.local); len(ip) > 0 && !ip.IsUnspecified() {
		addrs = slices.DeleteFunc(addrs, func(a net.Addr) bool { return ipOf(a) != nil && isIPv4(a) != isIPv4(d.local) })
	}
	if len(addrs) == 0 {
		return nil, &net.AddrError{Err: "no suitable address found", Addr: d.local.String()}
	}
	defer func() {
		for _, a := range d.attempts {
			a.Abort()
		}
	}()
	return d.race(ctx, f, n, interleave(addrs))
}

func (d *dialer) race(ctx context.Context, f *sched.Fiber, n netcap.Network, addrs []net.Addr) (netcap.Conn, error) {
	l := f.Loop()
	for next := l.Elapsed(); ; {
		before := len(d.attempts)
		if conn := d.collect(); conn != nil {
			return conn, nil
		}
		now, failed := l.Elapsed(), len(d.attempts) < before
		switch {
		case len(addrs) == 0 && len(d.attempts) == 0:
			return nil, d.failure
		case len(addrs) == 0:
			next = turn.Never
		case failed || now >= next:
			d.attempts = append(d.attempts, attempt{n.Dial(ctx, d.network, d.local, addrs[0], &d.changed), addrs[0]})
			addrs, next = addrs[1:], now+attemptDelay
			continue
		}
		timer := l.StartTimer(next, &d.changed)
		err := f.Park(ctx, &d.changed, opDial)
		l.StopTimer(timer)
		if err != nil {
			return nil, opError("dial", d.network, d.local, d.attempts[0].remote, err)
		}
	}
}

// collect drops the attempts that have ended, up to the first that has connected.
func (d *dialer) collect() (winner netcap.Conn) {
	d.attempts = slices.DeleteFunc(d.attempts, func(a attempt) bool {
		if winner != nil {
			return false
		}
		conn, err := a.Result()
		if err == nil {
			winner = conn
		} else if errors.Is(err, netcap.ErrPending) {
			return false
		} else if d.failure == nil {
			d.failure = opError("dial", d.network, d.local, a.remote, err)
		}
		return true
	})
	return winner
}
