//go:build !unix || aix || aio_portable

package system

import (
	"errors"
	"net"

	"github.com/aio/aio/internal/netio/netcap"
)

// datagramConn is a connected UDP socket. Each call is one datagram.
type datagramConn struct {
	packetConn
	connected *net.UDPConn
}

func (n *Network) adoptDatagramConn(inner *net.UDPConn) netcap.Conn {
	c := &datagramConn{packetConn: packetConn{portable: portable{file: inner}, inner: inner}, connected: inner}
	c.track(n, c, inner.LocalAddr())
	return c
}

func (c *datagramConn) RemoteAddr() net.Addr { return c.connected.RemoteAddr() }

func (c *datagramConn) Read(p []byte) (int, error) {
	n, _, err := c.ReadFrom(p)
	return n, err
}

func (c *datagramConn) Write(p []byte) (int, error) {
	return c.runWrite(func() (int, error) { return c.connected.Write(p) })
}

func (*datagramConn) CloseWrite() error { return errors.ErrUnsupported }
