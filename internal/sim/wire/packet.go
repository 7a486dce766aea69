package wire

import (
	"bytes"
	"context"
	"net"
	"syscall"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sim"
)

const (
	// The largest datagrams: 65,535 bytes less the headers, and Linux's default send buffer less its own.
	maxUDP4, maxUDP6, maxUnixgram = 65507, 65527, 212960
	// inboxSize bounds a socket's unread datagrams. Each counts for its length and the overhead, so empty ones fill it too.
	inboxSize, datagramOverhead = 1 << 20, 64
)

// packetConn is a UDP or unixgram socket.
type packetConn struct {
	socket
	inbox     container.Deque[*datagram]
	used      int
	hidden    int // the newest datagrams, whose arrival the seed has put off; hiding them together keeps their order
	lag       lag
	sent      uint64
	blocked   container.List[*packetConn] // unixgram senders that wait for room
	waitsAt   *packetConn
	inBlocked container.Node[*packetConn]

	connected *connectedConn // nil unless the socket has been dialled
}

type datagram struct {
	payload      []byte
	from, to     address
	source, dest *Host
	link         *link
	sender       *connectedConn // nil unless the sending socket is one
}

// ListenPacket implements netcap.Network.
func (n *Network) ListenPacket(ctx context.Context, network string, local net.Addr, reuse bool) (netcap.PacketConn, error) {
	c := new(packetConn)
	if err := c.openAt(n.originOf(ctx), c, network, local, reuse); err != nil {
		return nil, err
	}
	c.binding.packets, c.inBlocked.Value = c, c
	return c, nil
}

func (c *packetConn) String() string { return "datagrams -> " + c.binding.label(c.host) }

// LocalAddr implements netcap.Socket.
func (c *packetConn) LocalAddr() net.Addr { return c.host.shown(c.binding).packet() }

// ReadFrom implements netcap.PacketConn.
func (c *packetConn) ReadFrom(p []byte) (int, net.Addr, error) {
	switch {
	case c.crashed:
		return 0, nil, errCrashedSocket
	case c.inbox.Len() == c.hidden:
		return 0, nil, netcap.ErrPending
	}
	d := c.inbox.PopFront()
	c.used -= len(d.payload) + datagramOverhead
	if c.used <= inboxSize/2 {
		c.unblock()
	}
	return copy(p, d.payload), d.from.packet(), nil
}

// WriteTo implements netcap.PacketConn.
func (c *packetConn) WriteTo(p []byte, to net.Addr) error {
	c.AbortWriteTo()
	switch {
	case c.crashed:
		return errCrashedSocket
	case c.binding.path != "":
		return c.sendToPath(p, addressOf(to).path)
	}
	return c.sendToPort(p, addressOf(to))
}

func (c *packetConn) sendToPort(p []byte, to address) error {
	h, b := c.host, c.binding
	if to.wildcard() {
		to.ip = loopback(b.families&ipv6 != 0)
	}
	dest := h.route(to.ip)
	switch {
	case to.ip.Is6() && b.families == ipv4:
		return &net.AddrError{Err: "non-IPv4 address", Addr: to.ip.String()}
	case to.ip.Is4() && b.families == ipv6:
		return failed("sendto", syscall.ENETUNREACH)
	case to.port == 0 || b.ip.IsLoopback() && dest != h:
		return failed("sendto", syscall.EINVAL)
	case len(p) > maxUDP6 || len(p) > maxUDP4 && to.ip.Is4():
		return failed("sendto", syscall.EMSGSIZE)
	case dest == nil:
		return nil
	}
	l := h.linkTo(dest)
	d := &datagram{payload: bytes.Clone(p), from: h.sender(b, to.ip), to: to, source: h, dest: dest, link: l, sender: c.connected}
	if l.loses(&c.socket) {
		d.trace("was lost")
		return nil
	}
	c.dispatch(d, l.arrival(&c.socket))
	return nil
}

// arriveAt has d arrive at the given time, or now if that has passed.
func (d *datagram) arriveAt(due time.Duration) {
	if core := d.dest.net.core; due > core.Clock.Elapsed() {
		core.CallAt(due, d)
	} else {
		d.Run()
	}
}

// sendToPath loses nothing: where UDP would drop a datagram, a Unix socket has its sender wait.
func (c *packetConn) sendToPath(p []byte, path string) error {
	switch b, err := c.host.findPath("sendto", path); {
	case len(p) > maxUnixgram:
		return failed("sendto", syscall.EMSGSIZE)
	case err != nil:
		return err
	case b.packets == nil:
		return failed("sendto", syscall.EPROTOTYPE)
	case !b.packets.fits(p):
		c.waitsAt = b.packets
		c.waitsAt.blocked.PushBack(&c.inBlocked)
		return netcap.ErrPending
	default:
		b.packets.receive(&datagram{payload: bytes.Clone(p), from: c.binding.address})
		return nil
	}
}

// AbortWriteTo implements netcap.PacketConn.
func (c *packetConn) AbortWriteTo() bool {
	if c.waitsAt != nil {
		c.waitsAt.blocked.Remove(&c.inBlocked)
		c.waitsAt = nil
	}
	return false
}

func (c *packetConn) unblock() {
	for !c.blocked.Empty() {
		sender := c.blocked.Front().Value
		sender.AbortWriteTo()
		c.host.net.core.CallSoon(sender.writable)
	}
}

func (d *datagram) String() string { return d.from.label(d.source) + " -> " + d.to.label(d.dest) }

func (d *datagram) describe() string {
	return "a datagram of " + countBytes(len(d.payload)) + " on " + d.String()
}

func (d *datagram) trace(fate string) {
	if simulation := d.dest.net.sim; simulation.Tracing {
		simulation.Emit(sim.Message(d.describe() + " " + fate + ": " + excerpt(d.payload)))
	}
}

// Run is the datagram's arrival.
func (d *datagram) Run() {
	switch b := d.dest.findPort(&d.dest.udp, d.to, d.from); {
	case d.link.down():
		d.trace("was lost")
	case d.dest.pause.Holds(d):
	case b == nil || !b.packets.connected.accepts(d.from):
		d.trace("found no socket")
		d.sender.refuse(d.dest)
	case b.packets.fits(d.payload):
		d.trace("arrived")
		b.packets.receive(d)
	default:
		d.trace("found no room")
	}
}

func (c *packetConn) fits(p []byte) bool { return c.used+len(p)+datagramOverhead <= inboxSize }

func (c *packetConn) receive(d *datagram) {
	c.inbox.PushBack(d)
	c.used += len(d.payload) + datagramOverhead
	c.hidden++
	if c.hidden == 1 && !c.lag.start(&c.socket, c) {
		c.Run()
	}
}

// Run shows the hidden datagrams once their lag is over.
func (c *packetConn) Run() {
	if !c.lag.more(&c.socket, c) {
		c.hidden = 0
		c.notify(c.readable)
	}
}

// Close implements netcap.Socket.
func (c *packetConn) Close() error {
	c.release()
	c.AbortWriteTo()
	c.unblock()
	c.inbox = container.Deque[*datagram]{}
	return nil
}

// Crash implements sim.Resource.
func (c *packetConn) Crash() {
	c.markCrashed()
	c.Close()
}
