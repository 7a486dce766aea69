package stream

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// PacketConn sends and receives datagrams. It is a net.PacketConn.
type PacketConn struct {
	conn    netio.PacketConn
	network string
}

// ListenPacket binds address on the network "udp", "udp4", "udp6" or "unixgram", both as for net.ListenPacket. If ctx ends
// first, it fails with ctx's error. Afterwards ctx has no hold on the PacketConn.
func ListenPacket(ctx context.Context, network, address string, opts ...ListenOption) (*PacketConn, error) {
	c := &PacketConn{network: network}
	err := bind(ctx, "stream.ListenPacket", netio.PacketNetworks, network, address, func(l *sched.Loop, n netcap.Network, local net.Addr) error {
		raw, err := n.ListenPacket(ctx, network, local, slices.Contains(opts, ReusePort()))
		if err == nil {
			c.conn.Init(l, raw)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// ReadFrom reads one datagram, cut to fit p, suspending the task until there is one. If the task's innermost scope ends
// first, ReadFrom fails with that error and has consumed nothing.
func (c *PacketConn) ReadFrom(p []byte) (int, net.Addr, error) {
	n, from, err := c.conn.ReadFrom("stream.PacketConn.ReadFrom", p)
	return n, from, c.wrap("read", nil, netio.Final(err))
}

// WriteTo sends p as one datagram to a *net.UDPAddr or a *net.UnixAddr. If the task's innermost scope ends first, WriteTo
// fails with that error and has sent nothing. While a "unixgram" receiver is full, WriteTo tries again at growing intervals of
// up to 10 ms, since the system gives no signal.
func (c *PacketConn) WriteTo(p []byte, to net.Addr) (int, error) {
	if isNil(to) {
		return 0, c.wrap("write", nil, netio.ErrNoAddress)
	}
	if err := c.conn.WriteTo("stream.PacketConn.WriteTo", p, to); err != nil {
		return 0, c.wrap("write", to, netio.Final(err))
	}
	return len(p), nil
}

// Close closes c. Calls that wait on it fail with net.ErrClosed. As in package net, a "unixgram" socket's file stays.
func (c *PacketConn) Close() error {
	return c.wrap("close", nil, c.conn.Close())
}

// LocalAddr returns the address that c is bound to.
func (c *PacketConn) LocalAddr() net.Addr { return c.conn.LocalAddr() }

// SetDeadline is as for a Conn.
func (c *PacketConn) SetDeadline(t time.Time) error {
	return c.wrap("set", nil, c.conn.SetDeadline(t, true, true))
}

// SetReadDeadline is as for a Conn.
func (c *PacketConn) SetReadDeadline(t time.Time) error {
	return c.wrap("set", nil, c.conn.SetDeadline(t, true, false))
}

// SetWriteDeadline is as for a Conn.
func (c *PacketConn) SetWriteDeadline(t time.Time) error {
	return c.wrap("set", nil, c.conn.SetDeadline(t, false, true))
}

func (c *PacketConn) wrap(op string, to net.Addr, err error) error {
	return opError(op, c.network, c.LocalAddr(), to, err)
}
