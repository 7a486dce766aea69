package gonet

import (
	"bytes"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/aio/aio/internal/netio/netcap"
)

const (
	// readAhead bounds the bytes that a connection takes from the network before they are read.
	readAhead = 256 << 10
	// minRoom is the room that a connection waits for before it sends part of what it has. If it filled the gap that each
	// piece leaves, and the seed cut that again, a long stream would soon go a byte at a time.
	minRoom = 64 << 10
)

var errBrokenPipe = netcap.NewError("write", syscall.EPIPE)

// conn is a TCP or Unix stream.
type conn struct {
	socket
	stream netcap.SimulatedConn

	in, out           bytes.Buffer
	readErr, writeErr error // readErr follows the bytes of in
	writing           bool  // A Write is waiting for room, and no other may put its bytes in between.
	shut              bool  // CloseWrite has been called.
}

// newConn returns a conn that owns raw. It runs on the loop.
func (h *home) newConn(network string, raw netcap.Conn) *conn {
	c := &conn{stream: raw.(netcap.SimulatedConn)}
	c.remote = raw.RemoteAddr()
	c.stream.KeepWritesApart() // Two requests that were read together would start two goroutines that race.
	c.init(h, network, raw, c.receive, c.send)
	c.read.schedule()
	return c
}

// RemoteAddr implements net.Conn.
func (c *conn) RemoteAddr() net.Addr { return c.remote }

// Read implements net.Conn.
func (c *conn) Read(p []byte) (int, error) {
	if err := checkOffLoop("a read"); err != nil {
		return 0, c.wrap("read", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.read.await(func() bool { return len(p) == 0 || c.in.Len() > 0 || c.readErr != nil })
	switch {
	case err != nil || len(p) == 0:
		return 0, c.wrap("read", err)
	case c.in.Len() == 0:
		return 0, c.wrap("read", c.readErr)
	case c.in.Len() == readAhead:
		c.read.ask()
	}
	return c.in.Read(p)
}

// Write implements net.Conn. It waits only if maxUnsent bytes have yet to be sent.
func (c *conn) Write(p []byte) (int, error) {
	if err := checkWrite(); err != nil {
		return 0, c.wrap("write", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.write.await(func() bool { return !c.writing }); err != nil {
		return 0, c.wrap("write", err)
	}
	c.writing = true
	n, err := c.buffer(p)
	c.writing = false
	c.write.wake()
	return n, c.wrap("write", err)
}

// buffer copies p to c.out, and waits whenever that is full. The caller holds the mutex.
func (c *conn) buffer(p []byte) (written int, _ error) {
	for {
		err := c.write.await(func() bool { return c.out.Len() < maxUnsent || c.writeErr != nil || c.shut })
		switch {
		case err != nil:
			return written, err
		case c.writeErr != nil:
			return written, c.writeErr
		case c.shut:
			return written, errBrokenPipe
		}
		n := min(len(p)-written, maxUnsent-c.out.Len())
		c.out.Write(p[written : written+n])
		c.write.ask()
		written += n
		if written == len(p) {
			return written, nil
		}
	}
}

// CloseWrite is net.TCPConn's: the peer reads io.EOF after what has been written.
func (c *conn) CloseWrite() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.wrap("close", net.ErrClosed)
	}
	c.shut = true
	c.write.wake()
	c.write.ask()
	return c.wrap("close", c.failure)
}

// receive takes one piece from the network, so that a reader sees the pieces that the seed has cut.
func (c *conn) receive() {
	room := readAhead - c.in.Len()
	if c.crashed() || c.readErr != nil || room == 0 {
		return
	}
	all := socketsOf.Of(c.home.loop)
	n, err := c.stream.Read(all.scratch(room))
	switch {
	case pending(err):
		return
	case err == nil:
		c.in.Write(all.scratch(n))
		c.read.schedule()
	case errors.Is(err, io.EOF) && errors.Is(c.writeErr, netcap.SystemError(syscall.ECONNRESET)):
		c.readErr = netcap.NewError("read", syscall.ECONNRESET) // The network reports a reset only once, and send has had it.
	case errors.Is(err, io.EOF):
		c.readErr = err
	default:
		c.readErr, c.writeErr, c.out = err, errBrokenPipe, bytes.Buffer{}
	}
	if c.closed {
		c.send()
	}
	c.read.wake()
}

// send hands the network all that it will take as one write, however many the goroutines made.
func (c *conn) send() {
	if c.crashed() {
		return
	}
	if c.writeErr == nil {
		next := c.out.Bytes()
		if c.stream.Room() < min(len(next), minRoom) {
			next = nil // An empty write still tells whether the connection has broken.
		}
		n, err := c.stream.Write(next)
		c.out.Next(n)
		if err != nil && !pending(err) {
			c.writeErr, c.out = err, bytes.Buffer{}
		}
	}
	switch {
	case c.closed && c.in.Len() > 0:
		c.reset() // So does Linux, if a socket is closed with bytes unread.
	case c.out.Len() > 0:
	case c.closed:
		c.release()
	case c.shut && c.writeErr == nil:
		c.writeErr = errBrokenPipe
		_ = c.stream.CloseWrite() // It fails only after a reset, which Read reports.
	}
	if c.out.Len() <= maxUnsent/2 {
		c.write.wake()
	}
}

func (c *conn) reset() {
	c.stream.Reset()
	c.release()
}

// crashed fails c if its host has crashed, and reports whether it has.
func (c *conn) crashed() bool {
	if !c.incarnation.Crashed() {
		return false
	}
	_, err := c.stream.Write(nil)
	c.fail(err)
	return true
}
