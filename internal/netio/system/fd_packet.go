//go:build unix && !aix && !aio_portable

package system

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

type packetConn struct {
	descriptor
	bound   syscall.Sockaddr // Its type gives the socket's address family.
	backoff *backoff         // nil for UDP
	to      destination
}

// maxPause bounds how late a Unix datagram goes out once its receiver has room.
const maxPause = 10 * time.Millisecond

// backoff retries a Unix datagram whose receiver is full, after growing pauses. The selector cannot tell when the receiver
// has room: it always finds the sender writable, and under epoll each failed try causes a new event.
type backoff struct {
	writer turn.Callback
	pause  time.Duration
	timer  *turn.Timer
	use    uint64
}

// Run is called in place of writer when the selector finds the socket writable, and ignores that.
func (*backoff) Run() {}

func (b *backoff) retry(core *turn.Core) {
	core.Cancel(b.timer, b.use)
	b.timer, b.use = core.CallAt(core.Clock.Elapsed()+b.pause, b.writer)
	b.pause = min(2*b.pause+10*time.Microsecond, maxPause)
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
	c.bound, err = syscall.Getsockname(fd)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("getsockname", err), c.Close())
	}
	return c, nil
}

func (c *packetConn) Observe(readable, writable turn.Callback) {
	if _, local := c.bound.(*syscall.SockaddrUnix); local {
		c.backoff = &backoff{writer: writable}
		writable = c.backoff
	}
	c.descriptor.Observe(readable, writable)
}

func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	for c.ready&Readable != 0 {
		n, from, err := c.receiveFrom(p)
		if err == nil {
			return n, from, nil
		}
		if err := c.failure("recvfrom", Readable, err); err != nil {
			return 0, nil, err
		}
	}
	return 0, nil, c.pending(Readable)
}

// receiveFromAny is one recvfrom, on a socket of any family.
func (c *packetConn) receiveFromAny(p []byte) (int, net.Addr, error) {
	n, from, err := syscall.Recvfrom(c.fd, p, 0)
	return n, c.network.toAddr(from, c.local), err
}

// WriteTo always tries: whether a Unix datagram fits depends on its receiver, not on this socket.
func (c *packetConn) WriteTo(p []byte, to net.Addr) error {
	c.requirePoll()
	address, err := c.network.toSockaddr(to, c.bound, &c.to)
	for err == nil {
		err = syscall.Sendto(c.fd, p, 0, address)
		if c.backoff != nil {
			if errors.Is(err, syscall.EAGAIN) {
				c.backoff.retry(c.network.Core)
				return netcap.ErrPending
			}
			c.backoff.pause = 0
		}
		if err == nil {
			return nil
		}
		err = c.failure("sendto", Writable, err)
	}
	return err
}

func (c *packetConn) AbortWriteTo() bool {
	c.selector.Disarm(c.entry, Writable)
	return false
}
