package wire

import (
	"io"
	"net"
	"syscall"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
)

// conn is one end of a stream.
type conn struct {
	socket
	local address
	peer  *conn
	out   pipe

	dialing  *dialing  // at the client, until the handshake ends
	listener *listener // at the server, until it is accepted
	stage    *stage    // which of the listener's stages it is in
	inStage  container.Node[*conn]

	sentFin, gotFin bool
	broken          bool // a reset has been sent or received
	resetUnreported bool // Linux reports a reset to one call. Later reads get the end of the stream, and writes EPIPE.
}

func (c *conn) unix() bool { return c.local.path != "" }

// LocalAddr implements netcap.Socket.
func (c *conn) LocalAddr() net.Addr { return c.local.stream() }

// RemoteAddr implements netcap.Conn.
func (c *conn) RemoteAddr() net.Addr { return c.peer.local.stream() }

// Read implements netcap.Conn.
func (c *conn) Read(p []byte) (int, error) {
	switch in := &c.peer.out; {
	case c.crashed:
		return 0, errCrashedConn
	case in.arrived > 0:
		n := in.read(p)
		if c.peer.Room() >= lowWater {
			c.peer.notify(c.peer.writable)
		}
		return n, nil
	case c.resetUnreported:
		c.resetUnreported = false
		return 0, failed("read", syscall.ECONNRESET)
	case c.gotFin || c.broken:
		return 0, io.EOF
	}
	return 0, netcap.ErrPending
}

// Write implements netcap.Conn.
func (c *conn) Write(p []byte) (int, error) {
	switch {
	case c.crashed:
		return 0, errCrashedConn
	case c.resetUnreported && !c.unix():
		c.resetUnreported = false
		return 0, failed("write", syscall.ECONNRESET)
	case c.sentFin || c.broken || c.unix() && c.peer.closed:
		return 0, failed("write", syscall.EPIPE)
	}
	if n := c.out.write(p); n < len(p) {
		if c.broken { // the answer came at once, before the caller could wait for it
			_, err := c.Write(nil)
			return n, err
		}
		return n, netcap.ErrPending
	}
	return len(p), nil
}

// AbortWrite implements netcap.Conn.
func (c *conn) AbortWrite() int { return 0 }

// CloseWrite implements netcap.Conn.
func (c *conn) CloseWrite() error {
	switch {
	case c.crashed:
		return errCrashedConn
	case c.broken && !c.unix():
		return failed("shutdown", syscall.ENOTCONN)
	}
	c.sendFin()
	c.notify(c.writable)
	return nil
}

// Close implements netcap.Socket.
func (c *conn) Close() error {
	c.end(c.peer.out.arrived > 0)
	return nil
}

// KeepWritesApart implements netcap.SimulatedConn.
func (c *conn) KeepWritesApart() { c.peer.out.apart = true }

// Room implements netcap.SimulatedConn.
func (c *conn) Room() int { return window - c.out.bytes.Len() }

// Reset implements netcap.SimulatedConn.
func (c *conn) Reset() { c.end(true) }

// Crash implements sim.Resource.
func (c *conn) Crash() {
	c.markCrashed()
	if c.dialing != nil {
		c.dialing.fail(errCrashedConn)
	} else {
		c.end(true)
	}
}

func (c *conn) end(reset bool) {
	if !c.release() {
		return
	}
	if c.listener != nil {
		c.listener.forget(c)
	}
	switch {
	case c.peer.closed:
		c.out.drop()
		c.peer.out.drop()
	case reset:
		c.sendReset()
	default:
		c.sendFin()
	}
	if c.unix() {
		c.peer.notify(c.peer.writable)
	}
}

func (c *conn) sendFin() {
	if !c.sentFin && !c.broken {
		c.sentFin = true
		c.out.send(fin, 0)
	}
}

func (c *conn) sendReset() {
	if !c.broken {
		c.broken = true
		c.out.send(rst, 0)
	}
}

func (c *conn) receive(s segment) {
	if c.closed {
		if s.kind == data && !c.unix() {
			c.sendReset()
		}
		return
	}
	switch s.kind {
	case syn:
		c.receiveSyn()
	case synAck:
		c.dialing.succeed()
	case ack:
		c.listener.established(c)
	case data:
		c.peer.out.arrived += s.size
		c.notify(c.readable)
	case fin:
		c.gotFin = true
		c.notify(c.readable)
	case rst:
		if c.dialing != nil {
			c.dialing.fail(failed("connect", syscall.ECONNREFUSED))
			return
		}
		c.broken, c.resetUnreported = true, !c.gotFin
		c.notify(c.readable)
		c.notify(c.writable)
	}
}
