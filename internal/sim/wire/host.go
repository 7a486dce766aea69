package wire

import (
	"io"
	"net"
	"net/netip"
	"syscall"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// Host is a machine's place in the network. Its addresses and links outlast a crash.
type Host struct {
	net      *Network
	pause    *sim.Gate
	name     string
	id       uint64
	ip4, ip6 netip.Addr
	links    map[*Host]*link // those that start here
	tcp, udp ports
	paths    map[string]*binding
	opened   uint64
	stream   uint64 // the Stream of the incarnation that opened counts in
}

func (n *Network) newHost(machine *sim.Host) *Host {
	id := machine.ID()
	a, b, c := byte(id>>16), byte(id>>8), byte(id)
	h := &Host{
		net: n, pause: &machine.Pause, name: machine.Name(), id: id,
		ip4: netip.AddrFrom4([4]byte{10, a, b, c}),
		ip6: netip.AddrFrom16([16]byte{0: 0xfd, 13: a, 14: b, 15: c}),
	}
	n.byMachine[machine], n.byIP[h.ip4], n.byIP[h.ip6] = h, h, h
	return h
}

func (h *Host) address(v6 bool) netip.Addr {
	if v6 {
		return h.ip6
	}
	return h.ip4
}

func (h *Host) owns(ip netip.Addr) bool { return ip.IsLoopback() || ip == h.ip4 || ip == h.ip6 }

// route returns the host that has ip, as seen from h, or nil.
func (h *Host) route(ip netip.Addr) *Host {
	if h.owns(ip) {
		return h
	}
	return h.net.byIP[ip]
}

// source returns the address that h sends from to reach ip.
func (h *Host) source(ip netip.Addr) netip.Addr {
	if ip.IsLoopback() {
		return loopback(ip.Is6())
	}
	return h.address(ip.Is6())
}

// origin is where a socket is opened.
type origin struct {
	host        *Host
	incarnation *sim.Incarnation
	loop        *sim.Loop // nil unless it is a started one, whose end is not that of the network
}

// socket is what every kind of socket has.
type socket struct {
	host *Host
	// id numbers the socket's choices and draws. It counts by host, so that what happens on one host does not renumber
	// the others, and is never zero, which is the stream of async.Rand.
	id                 uint64
	draws              uint64
	incarnation        *sim.Incarnation // nil until it is opened
	node               container.Node[sim.Resource]
	loop               *sim.Loop // as in origin
	inLoop             container.Node[io.Closer]
	binding            *binding // nil if it holds no address of its own
	readable, writable turn.Callback
	closed, crashed    bool
}

// opened is a socket of any kind, as those see it who may have to end it.
type opened interface {
	sim.Resource
	io.Closer
}

func (s *socket) open(at origin, self opened) {
	h := at.host
	if h.stream != at.incarnation.Stream {
		h.stream, h.opened = at.incarnation.Stream, 0
	}
	h.opened++
	s.host, s.id, s.incarnation, s.node.Value = h, h.id<<32+h.opened, at.incarnation, self
	if h.stream != 0 {
		s.id = choice.Substream(h.stream, s.id)>>2 | 1<<62 // The top bit stands for the server's end.
	}
	at.incarnation.Attach(&s.node)
	if at.loop != nil {
		s.loop, s.inLoop.Value = at.loop, self
		at.loop.CloseWith(&s.inLoop)
	}
}

func (s *socket) origin() origin { return origin{s.host, s.incarnation, s.loop} }

// release frees the socket's address, and reports false if it was closed already.
func (s *socket) release() bool {
	if s.closed {
		return false
	}
	s.closed = true
	if s.incarnation != nil {
		s.incarnation.Detach(&s.node)
	}
	if s.loop != nil {
		s.loop.Forget(&s.inLoop)
	}
	if s.binding != nil {
		s.host.unbind(s.binding)
	}
	return true
}

func (s *socket) markCrashed() {
	s.crashed = true
	for _, cb := range [...]turn.Callback{s.readable, s.writable} {
		if cb != nil {
			s.host.net.core.CallSoon(cb)
		}
	}
}

func (s *socket) draw() uint64 {
	s.draws++
	return s.host.net.choices.Draw(s.id, s.draws)
}

// Observe implements netcap.Socket.
func (s *socket) Observe(readable, writable turn.Callback) {
	s.readable, s.writable = readable, writable
}

func (s *socket) notify(cb turn.Callback) {
	if cb != nil && !s.closed {
		cb.Run()
	}
}

func failed(call string, errno syscall.Errno) error { return netcap.NewError(call, errno) }

// These are the errors of a crashed host's own sockets.
var (
	errCrashedConn   = sim.CrashError{Like: netcap.SystemError(syscall.ECONNRESET)}
	errCrashedSocket = sim.CrashError{Like: net.ErrClosed}
)

// Backend implements netcap.Socket.
func (*socket) Backend() netcap.Backend { return netcap.InMemory }
