//go:build !unix || aix || aio_portable

package system

import (
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// maxReadAhead bounds a read's own buffer. It also holds the largest UDP datagram.
const maxReadAhead = 64 << 10

// zoneCache is empty, since package net converts the addresses of this back end.
type zoneCache struct{} //nolint:unused // It only lets Network have the same fields in every back end.

type closer interface {
	io.Closer
	SetWriteDeadline(time.Time) error
}

// portable is what streams and datagram sockets share. A read goes to a buffer of its own, so that a caller who gives up
// loses nothing. A write uses the caller's bytes, so AbortWrite has to interrupt it and wait for its count.
type portable struct {
	tracked
	file closer

	read    call
	buffer  []byte
	unread  []byte
	readErr error

	write    call
	written  int
	writeErr error
}

func (s *portable) Observe(readable, writable turn.Callback) {
	s.read.notify, s.write.notify = readable, writable
}

// runWrite starts fn or collects its outcome.
func (s *portable) runWrite(fn func() (int, error)) (int, error) {
	if !s.write.started() {
		s.write.start(s.network, func() { s.written, s.writeErr = fn() })
	}
	if !s.write.collect() {
		return 0, netcap.ErrPending
	}
	return s.written, cause(s.writeErr)
}

func (s *portable) AbortWrite() int {
	_ = s.file.SetWriteDeadline(time.Unix(1, 0)) // This fails only on a closed socket, whose write has ended too.
	s.write.join()
	_ = s.file.SetWriteDeadline(time.Time{})
	return s.written
}

func (s *portable) Close() error {
	if !s.untrack() {
		return nil
	}
	err := s.file.Close()
	s.read.join()
	s.write.join()
	return cause(err)
}

func (*portable) Backend() netcap.Backend { return netcap.Goroutines }

// Release implements netcap.Releaser. It leaves a pipe alone, since closing one can wait for a read.
func (s *portable) Release() {
	if s.local != nil {
		_ = s.file.Close()
	}
}

type conn struct {
	portable
	stream io.ReadWriter
	remote net.Addr
}

func (n *Network) adoptConn(inner net.Conn) (netcap.Conn, error) {
	if udp, ok := inner.(*net.UDPConn); ok {
		return n.adoptDatagramConn(udp), nil
	}
	c := &conn{portable: portable{file: inner}, stream: inner, remote: inner.RemoteAddr()}
	c.track(n, c, inner.LocalAddr())
	return c, nil
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	if !c.read.started() && len(c.unread) == 0 && c.readErr == nil {
		size := min(max(len(p), 512), maxReadAhead)
		c.buffer = slices.Grow(c.buffer[:0], size)[:size]
		c.read.start(c.network, func() {
			n, err := c.stream.Read(c.buffer)
			c.unread, c.readErr = c.buffer[:n], cause(err)
		})
	}
	if c.read.started() && !c.read.collect() {
		return 0, netcap.ErrPending
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if n > 0 {
		return n, nil
	}
	err := c.readErr
	c.readErr = nil
	return 0, err
}

func (c *conn) Write(p []byte) (int, error) {
	return c.runWrite(func() (int, error) { return c.stream.Write(p) })
}

func (c *conn) CloseWrite() error {
	if half, ok := c.stream.(interface{ CloseWrite() error }); ok {
		return cause(half.CloseWrite())
	}
	return errors.ErrUnsupported
}

// Reset implements netcap.Resetter.
func (c *conn) Reset() {
	if tcp, ok := c.stream.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

type packetConn struct {
	portable
	inner net.PacketConn
	from  net.Addr
}

func (n *Network) adoptPacketConn(inner net.PacketConn) (netcap.PacketConn, error) {
	c := &packetConn{portable: portable{file: inner}, inner: inner}
	c.track(n, c, inner.LocalAddr())
	return c, nil
}

func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	if !c.read.started() {
		size := max(len(p), maxReadAhead) // The call that collects the datagram may bring a larger p.
		c.buffer = slices.Grow(c.buffer[:0], size)[:size]
		c.read.start(c.network, func() {
			n, from, err := c.inner.ReadFrom(c.buffer)
			c.unread, c.from, c.readErr = c.buffer[:n], from, cause(err)
		})
	}
	if !c.read.collect() {
		return 0, nil, netcap.ErrPending
	}
	return copy(p, c.unread), c.from, c.readErr
}

func (c *packetConn) WriteTo(p []byte, to net.Addr) error {
	_, err := c.runWrite(func() (int, error) { return c.inner.WriteTo(p, to) })
	return err
}

func (c *packetConn) AbortWriteTo() bool {
	c.AbortWrite()
	return c.writeErr == nil
}
