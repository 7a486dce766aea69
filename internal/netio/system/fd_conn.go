//go:build unix && !aix && !aio_portable

package system

import (
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/netio/netcap"
)

// maxTransfer bounds one system call: some systems refuse more than 2 GiB, and the loop waits while the kernel copies.
const maxTransfer = 16 << 20

type conn struct {
	descriptor
	remote    net.Addr // nil for a pipe
	tcp, pipe bool
}

// adoptConn moves inner to the selector and closes it. If that fails, inner stays open.
func (n *Network) adoptConn(inner net.Conn) (netcap.Conn, error) {
	fd, err := duplicate(inner)
	if err != nil {
		return nil, err
	}
	c, err := n.newConn(fd, inner.LocalAddr(), inner.RemoteAddr())
	if err == nil {
		_ = inner.Close()
	}
	return c, err
}

// AdoptPipe implements netcap.Pipes.
func (n *Network) AdoptPipe(end *os.File) (netcap.Conn, error) {
	fd, err := detach(end)
	if err != nil {
		return nil, err
	}
	return n.newConn(fd, nil, nil)
}

func (n *Network) newConn(fd int, local, remote net.Addr) (netcap.Conn, error) {
	c := &conn{remote: remote, pipe: local == nil}
	_, c.tcp = local.(*net.TCPAddr)
	if err := c.register(n, c, fd, local); err != nil {
		return nil, err
	}
	if _, udp := local.(*net.UDPAddr); udp {
		return datagramConn{c}, nil
	}
	return c, nil
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	p = p[:min(len(p), maxTransfer)]
	for c.ready&Readable != 0 {
		n, err := c.receive(p)
		switch {
		case err == unix.EAGAIN && c.ready&Unusual != 0 && c.hasInput(): //nolint:errorlint // A bare errno.
			// Linux gives EAGAIN at the mark of urgent data if a signal is pending, and no further event follows.
			continue
		case err != nil:
			if err := c.failure("read", Readable, err); err != nil {
				return 0, err
			}
			continue
		case n == 0:
			return 0, io.EOF
		case n < len(p) && c.tcp && c.ready&Unusual == 0:
			// A short read has emptied a TCP socket, so the next read would only give EAGAIN. That does not hold for other
			// streams, which stop at message boundaries, nor once the end or urgent data has been reported.
			c.ready &^= Readable
		}
		return n, nil
	}
	return 0, c.pending(Readable)
}

func (c *conn) hasInput() bool {
	polled := []unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}
	_, err := unix.Poll(polled, 0)
	return err == unix.EINTR || polled[0].Revents&unix.POLLIN != 0
}

func (c *conn) Write(p []byte) (written int, _ error) {
	c.requirePoll()
	for written < len(p) {
		if c.ready&Writable == 0 {
			return written, c.pending(Writable)
		}
		n, err := c.send(p[written:min(len(p), written+maxTransfer)])
		if err == nil {
			written += n
			continue
		}
		if err := c.failure("write", Writable, err); err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *conn) AbortWrite() int {
	c.selector.Disarm(c.entry, Writable)
	// The next write asks the system. Linux takes bytes long before it reports a socket as writable.
	c.ready |= Writable
	return 0
}

// Reset implements netcap.Resetter.
func (c *conn) Reset() {
	c.whileOpen(func(fd int) { _ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) })
	_ = c.Close()
}

func (c *conn) CloseWrite() error {
	c.requirePoll()
	// From now on a write fails at once. A Unix socket reports no event for that.
	c.ready |= Writable
	return os.NewSyscallError("shutdown", unix.Shutdown(c.fd, unix.SHUT_WR))
}
