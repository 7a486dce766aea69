//go:build unix && !aix && !aio_portable

package sockets

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/selector"
)

type packetConn struct {
	descriptor
	bound syscall.Sockaddr // tells the socket's family
}

func (n *Network) adoptPacketConn(inner net.PacketConn) (netcap.PacketConn, error) {
	c, local := new(packetConn), inner.LocalAddr()
	fd, err := detach(inner)
	if err == nil {
		err = c.register(n, c, fd, local)
	}
	if err != nil {
		return nil, err
	}
	if c.bound, err = syscall.Getsockname(fd); err != nil {
		return nil, errors.Join(os.NewSyscallError("getsockname", err), c.Close())
	}
	return c, nil
}

func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	for c.ready&selector.Read != 0 {
		n, from, err := syscall.Recvfrom(c.fd, p, 0)
		if err == nil {
			return n, toAddr(from, c.local), nil
		} else if err = c.failure("recvfrom", selector.Read, err); err != nil {
			return 0, nil, err
		}
	}
	return 0, nil, c.pending(selector.Read)
}

// WriteTo always tries: whether a Unix datagram fits depends on its receiver, not on this socket.
func (c *packetConn) WriteTo(p []byte, to net.Addr) error {
	address, err := toSockaddr(to, c.bound)
	for err == nil {
		if err = syscall.Sendto(c.fd, p, 0, address); err == nil {
			return nil
		}
		err = c.failure("sendto", selector.Write, err)
	}
	return err
}

func (c *packetConn) AbortWriteTo() bool { return false }
