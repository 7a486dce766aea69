//go:build unix && !aix && !aio_portable

package sockets

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/selector"
	"github.com/aio/aio/internal/turn"
)

type packetConn struct {
	descriptor
	bound syscall.Sockaddr // tells the socket's family
	pacer *pacer           // nil for UDP
}

// maxPause bounds how late a Unix datagram goes out once its receiver has room.
const maxPause = 10 * time.Millisecond

// pacer times the tries of a Unix datagram whose receiver is full. The selector cannot tell when that has room: it finds
// the sender writable all along, and under epoll each failed try is itself an edge.
type pacer struct {
	writer turn.Callback
	pause  time.Duration
	timer  *turn.Timer
	use    uint64
}

// Run ignores the selector.
func (*pacer) Run() {}

func (p *pacer) retry(core *turn.Core) {
	core.Cancel(p.timer, p.use)
	p.timer, p.use = core.CallAt(core.Clock.Elapsed()+p.pause, p.writer)
	p.pause = min(2*p.pause+10*time.Microsecond, maxPause)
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

func (c *packetConn) Observe(readable, writable turn.Callback) {
	if _, local := c.bound.(*syscall.SockaddrUnix); local {
		c.pacer = &pacer{writer: writable}
		writable = c.pacer
	}
	c.descriptor.Observe(readable, writable)
}

func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	for c.ready&selector.Read != 0 {
		n, from, err := syscall.Recvfrom(c.fd, p, 0)
		if err == nil {
			return n, c.network.toAddr(from, c.local), nil
		} else if err = c.failure("recvfrom", selector.Read, err); err != nil {
			return 0, nil, err
		}
	}
	return 0, nil, c.pending(selector.Read)
}

// WriteTo always tries: whether a Unix datagram fits depends on its receiver, not on this socket.
func (c *packetConn) WriteTo(p []byte, to net.Addr) error {
	address, err := c.network.toSockaddr(to, c.bound)
	for err == nil {
		err = syscall.Sendto(c.fd, p, 0, address)
		if c.pacer != nil {
			if errors.Is(err, syscall.EAGAIN) {
				c.pacer.retry(c.network.Core)
				return netcap.ErrPending
			}
			c.pacer.pause = 0
		}
		if err == nil {
			return nil
		}
		err = c.failure("sendto", selector.Write, err)
	}
	return err
}

func (c *packetConn) AbortWriteTo() bool {
	c.selector.Disarm(c.entry, selector.Write)
	return false
}
