//go:build unix && !aix && !aio_portable && !(linux && (amd64 || arm64) && !race)

package system

import (
	"net"

	"golang.org/x/sys/unix"
)

func (c *conn) receive(p []byte) (int, error) { return unix.Read(c.fd, p) }

func (c *conn) send(p []byte) (int, error) { return unix.Write(c.fd, p) }

func (c *packetConn) receiveFrom(p []byte) (int, net.Addr, error) { return c.receiveFromAny(p) }
