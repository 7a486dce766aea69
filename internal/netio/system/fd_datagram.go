//go:build unix && !aix && !aio_portable

package system

import (
	"errors"

	"golang.org/x/sys/unix"
)

// datagramConn is a connected UDP socket. Each call is one datagram, and an empty one is not the end.
type datagramConn struct{ *conn }

func (c datagramConn) Read(p []byte) (int, error) {
	for c.ready&Readable != 0 {
		n, err := unix.Read(c.fd, p)
		if err == nil {
			return n, nil
		}
		if err := c.failure("read", Readable, err); err != nil {
			return 0, err
		}
	}
	return 0, c.pending(Readable)
}

func (c datagramConn) Write(p []byte) (int, error) {
	c.requirePoll()
	for {
		n, err := unix.Write(c.fd, p)
		if err == nil {
			return n, nil
		}
		if err := c.failure("write", Writable, err); err != nil {
			return 0, err
		}
	}
}

func (datagramConn) CloseWrite() error { return errors.ErrUnsupported }
