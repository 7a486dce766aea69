package stream

import (
	"io"
	"net"
	"time"

	"github.com/aio/aio/internal/netio"
)

// Conn is a TCP or Unix stream, or a UDP socket that has one peer. It is a net.Conn.
type Conn struct {
	conn    netio.Conn
	network string
}

// Read reads into p, suspending the task until there is something. Concurrent calls take turns in order. If the task's
// innermost scope ends first, Read fails with that error and has consumed nothing.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.conn.Read("stream.Conn.Read", p)
	if err != nil && err != io.EOF { //nolint:errorlint // io.Reader promises a bare io.EOF.
		err = c.wrap("read", err)
	}
	return n, err
}

// Write writes all of p, suspending the task while the peer is behind. Concurrent calls take turns in order, and never
// interleave. If the task's innermost scope ends first, Write fails with that error and returns how much went out.
func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.conn.Write("stream.Conn.Write", p)
	return n, c.wrap("write", err)
}

// Close closes c, even under an ended scope. Calls that wait on c fail with net.ErrClosed.
func (c *Conn) Close() error { return c.wrap("close", c.conn.Close()) }

// CloseWrite ends the sending side, even under an ended scope: the peer reads io.EOF, and may go on writing.
func (c *Conn) CloseWrite() error {
	return c.wrap("close", c.conn.CloseWrite())
}

// LocalAddr returns the address of this end.
func (c *Conn) LocalAddr() net.Addr { return c.conn.LocalAddr() }

// RemoteAddr returns the address of the peer.
func (c *Conn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

// SetDeadline sets both deadlines. On a simulated loop it refuses a time that comes from the real clock.
func (c *Conn) SetDeadline(t time.Time) error {
	return c.wrap("set", c.conn.SetDeadline(t, true, true))
}

// SetReadDeadline makes Read, waiting or later, fail with os.ErrDeadlineExceeded from t on. The zero time means never.
func (c *Conn) SetReadDeadline(t time.Time) error {
	return c.wrap("set", c.conn.SetDeadline(t, true, false))
}

// SetWriteDeadline makes Write, waiting or later, fail with os.ErrDeadlineExceeded from t on. The zero time means never.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	return c.wrap("set", c.conn.SetDeadline(t, false, true))
}

func (c *Conn) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return opError(op, c.network, c.LocalAddr(), c.RemoteAddr(), err)
}

func opError(op, network string, source, addr net.Addr, err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: op, Net: network, Source: source, Addr: addr, Err: err}
}
