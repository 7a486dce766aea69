package wire

import (
	"errors"
	"net"
	"syscall"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// connectedConn is a UDP socket that has one peer. It is its own Dialing, since connecting sends nothing.
type connectedConn struct {
	packetConn
	remote  address
	err     error // why it could not connect
	refused bool  // A datagram has found no socket, and no call has said so yet.
}

func (at origin) connectUDP(network string, local, remote address) *connectedConn {
	h, c := at.host, &connectedConn{remote: remote}
	c.remote.ip = remote.dialedIP(network)
	if local.wildcard() {
		local.ip = h.source(c.remote.ip)
	}
	c.err = c.openAt(at, &c.packetConn, network, local.packet(), false)
	if c.err == nil {
		c.binding.packets, c.inBlocked.Value, c.connected = &c.packetConn, &c.packetConn, c
	}
	return c
}

// Result implements netcap.Dialing.
func (c *connectedConn) Result() (netcap.Conn, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c, nil
}

// Abort implements netcap.Dialing.
func (c *connectedConn) Abort() {
	if c.err == nil {
		c.Close()
	}
}

// RemoteAddr implements netcap.Conn.
func (c *connectedConn) RemoteAddr() net.Addr { return c.remote.packet() }

// Read implements netcap.Conn.
func (c *connectedConn) Read(p []byte) (int, error) {
	if err := c.takeRefusal("read"); err != nil {
		return 0, err
	}
	n, _, err := c.ReadFrom(p)
	return n, err
}

// Write implements netcap.Conn.
func (c *connectedConn) Write(p []byte) (int, error) {
	if err := c.takeRefusal("write"); err != nil {
		return 0, err
	}
	if err := c.WriteTo(p, c.RemoteAddr()); err != nil {
		return 0, err
	}
	return len(p), nil
}

// AbortWrite implements netcap.Conn. No write is ever pending.
func (*connectedConn) AbortWrite() int { return 0 }

// CloseWrite implements netcap.Conn.
func (*connectedConn) CloseWrite() error { return errors.ErrUnsupported }

// accepts reports whether c takes a datagram from the given address. c is nil for a socket that is not connected.
func (c *connectedConn) accepts(from address) bool { return c == nil || c.remote == from }

// refuse tells c that its datagram has found no socket on dest, as ICMP does. c is nil for a socket that is not connected,
// which is told nothing.
func (c *connectedConn) refuse(dest *Host) {
	if c == nil {
		return
	}
	back := dest.linkTo(c.host)
	if back.loses(&c.socket) {
		return
	}
	var arrive turn.Func
	arrive = func() {
		if !back.down() && !c.host.pause.Holds(arrive) {
			c.refused = true
			c.notify(c.readable)
		}
	}
	c.host.net.core.CallAt(back.arrival(&c.socket), arrive)
}

func (c *connectedConn) takeRefusal(call string) error {
	if !c.refused || c.crashed {
		return nil
	}
	c.refused = false
	return failed(call, syscall.ECONNREFUSED)
}
