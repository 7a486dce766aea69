package gonet

import (
	"bytes"
	"context"
	"net"
	"syscall"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
)

const (
	// maxUDP4 is the largest datagram that every kind of socket can send.
	maxUDP4 = 65507
	// datagramOverhead makes empty datagrams count towards maxUnsent.
	datagramOverhead = 64
	// drainTime is how long a writer that has filled the buffer waits. UDP has no back-pressure, so without it a goroutine
	// that sends until some time has passed would never let that happen.
	drainTime = time.Second
)

// packetConn is a UDP or unixgram socket. It takes a datagram from the network only when a goroutine waits for one.
type packetConn struct {
	socket
	readFrom func(p []byte) (int, net.Addr, error)
	writeTo  func(p []byte, to net.Addr) error

	in       *datagram // for the next read
	out      container.Deque[datagram]
	unsent   int
	writeErr error // of an earlier datagram, for the next write to return
}

type datagram struct {
	payload []byte
	peer    net.Addr
	err     error
}

// ListenPacket is gonet.ListenPacket.
func (h *home) ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	c := new(packetConn)
	err := h.bind(ctx, "gonet.ListenPacket", netio.PacketNetworks, network, address, func(local net.Addr) error {
		raw, err := h.network().ListenPacket(h.ctx, network, local, false)
		if err == nil {
			c.readFrom, c.writeTo = raw.ReadFrom, raw.WriteTo
			c.init(h, network, raw, c.receive, c.send)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// ReadFrom implements net.PacketConn.
func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	if err := checkOffLoop("a read"); err != nil {
		return 0, nil, c.wrap("read", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.read.await(func() bool {
		if c.in == nil {
			c.read.ask()
		}
		return c.in != nil
	})
	if err != nil {
		return 0, nil, c.wrap("read", err)
	}
	d := c.in
	c.in = nil
	return copy(p, d.payload), d.peer, c.wrap("read", d.err)
}

// WriteTo implements net.PacketConn. It does not wait for the loop, so an error that only the network can find is returned
// by the next call.
func (c *packetConn) WriteTo(p []byte, to net.Addr) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.write.await(func() bool { return c.unsent < maxUnsent })
	if err == nil {
		to, err = c.destination(to, len(p))
	}
	if err == nil {
		err, c.writeErr = c.writeErr, nil
	}
	if err != nil {
		return 0, c.wrap("write", err)
	}
	c.out.PushBack(datagram{payload: bytes.Clone(p), peer: to})
	c.unsent += len(p) + datagramOverhead
	c.write.ask()
	return len(p), nil
}

// destination returns a copy of to, which the caller may go on to change, or why size bytes cannot be sent there.
func (c *packetConn) destination(to net.Addr, size int) (net.Addr, error) {
	if to != nil && to.Network() != c.local.Network() {
		return nil, syscall.EINVAL
	}
	switch to := to.(type) {
	case *net.UDPAddr:
		if to == nil {
			break
		}
		if size > maxUDP4 && to.IP.To4() != nil {
			return nil, netcap.NewError("sendto", syscall.EMSGSIZE)
		}
		return net.UDPAddrFromAddrPort(to.AddrPort()), nil
	case *net.UnixAddr:
		if to != nil {
			return new(*to), nil
		}
	}
	return nil, netio.ErrNoAddress
}

func (c *packetConn) receive() {
	wanted := c.in == nil && c.read.waiters > 0
	if !wanted && !c.incarnation.Crashed() {
		return
	}
	buffer := socketsOf.Of(c.home.loop).scratch(readAhead)
	switch n, from, err := c.readFrom(buffer); {
	case pending(err):
	case c.incarnation.Crashed():
		c.fail(err)
	default:
		c.in = &datagram{bytes.Clone(buffer[:n]), from, err}
		c.read.wake()
	}
}

func (c *packetConn) send() {
	full := c.unsent >= maxUnsent
	for c.out.Len() > 0 {
		d := c.out.Front()
		err := c.writeTo(d.payload, d.peer)
		if pending(err) {
			break
		}
		if err != nil {
			c.writeErr = err
		}
		c.out.PopFront()
		c.unsent -= len(d.payload) + datagramOverhead
	}
	if c.closed {
		c.release()
	}
	if l := c.home.loop; full && c.out.Len() == 0 {
		l.StartTimer(l.After(drainTime), &c.write)
	} else {
		c.write.wake()
	}
}

// connectedPackets is a UDP socket that has been dialled. Like a *net.UDPConn it is a net.PacketConn too, which is how
// libraries tell it from a stream.
type connectedPackets struct{ packetConn }

// newConnectedPackets runs on the loop.
func (h *home) newConnectedPackets(network string, raw netcap.Conn) *connectedPackets {
	c := new(connectedPackets)
	c.remote = raw.RemoteAddr()
	c.readFrom = func(p []byte) (int, net.Addr, error) {
		n, err := raw.Read(p)
		return n, c.remote, err
	}
	c.writeTo = func(p []byte, _ net.Addr) error {
		_, err := raw.Write(p)
		return err
	}
	c.init(h, network, raw, c.receive, c.send)
	return c
}

// RemoteAddr implements net.Conn.
func (c *connectedPackets) RemoteAddr() net.Addr { return c.remote }

// Read implements net.Conn.
func (c *connectedPackets) Read(p []byte) (int, error) {
	n, _, err := c.ReadFrom(p)
	return n, err
}

// Write implements net.Conn.
func (c *connectedPackets) Write(p []byte) (int, error) { return c.packetConn.WriteTo(p, c.remote) }

// WriteTo fails, as it does in package net.
func (c *connectedPackets) WriteTo([]byte, net.Addr) (int, error) {
	return 0, c.wrap("write", net.ErrWriteToConnected)
}
