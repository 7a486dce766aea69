package blocking

import (
	"net"
	"time"
)

// Conn is a net.Conn whose Read, Write and Close suspend a task.
type Conn struct {
	conn    net.Conn
	closeOp string
	reader  Reader
	writer  Writer
}

// NewConn wraps conn. name stands before the names of the methods in errors and snapshots.
func NewConn(name string, conn net.Conn) *Conn {
	c := &Conn{conn: conn, closeOp: name + ".Close"}
	c.reader.Init(name+".Read", conn)
	c.writer.Init(name+".Write", conn)
	return c
}

// SetPolicy is called before the first use.
func (c *Conn) SetPolicy(p Policy) {
	c.reader.SetPolicy(p)
	c.writer.SetPolicy(p)
}

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Write implements net.Conn.
func (c *Conn) Write(p []byte) (int, error) { return c.writer.Write(p) }

// Close implements net.Conn. It ends the calls that are under way.
func (c *Conn) Close() error {
	c.reader.Shut(c.closedError("read"))
	c.writer.Shut(c.closedError("write"))
	return Close(c.closeOp, c.conn.Close)
}

func (c *Conn) closedError(op string) error {
	err := &net.OpError{Op: op, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: net.ErrClosed}
	if err.Source != nil {
		err.Net = err.Source.Network()
	}
	return err
}

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return c.conn.LocalAddr() }

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error { return c.conn.SetDeadline(t) }

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.conn.SetReadDeadline(t) }

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.conn.SetWriteDeadline(t) }

// WithCloseWrite returns outer, which is c or is built on it. If the wrapped connection has a CloseWrite method, so has the
// result: callers test for that method.
func (c *Conn) WithCloseWrite(outer net.Conn) net.Conn {
	if half, ok := c.conn.(HalfCloser); ok {
		return &halfConn{Conn: outer, writer: &c.writer, half: half}
	}
	return outer
}

// HalfCloser is a stream whose sending side can be closed alone.
type HalfCloser interface{ CloseWrite() error }

type halfConn struct {
	net.Conn
	writer *Writer
	half   HalfCloser
}

// CloseWrite ends the sending side, after what has been written.
func (c *halfConn) CloseWrite() error { return c.writer.Do(c.half.CloseWrite) }
