package simwire

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/turn"
)

// Host is a machine. Its name, addresses and links outlast a crash.
type Host struct {
	net      *Network
	name     string
	id       uint64
	ip4, ip6 netip.Addr
	life     *Life
	links    map[*Host]*link // those that start here
	tcp, udp ports
	paths    map[string]*binding
	opened   uint64
}

func (n *Network) newHost(name string) *Host {
	n.hosts++
	a, b, c := byte(n.hosts>>16), byte(n.hosts>>8), byte(n.hosts)
	h := &Host{
		net: n, name: name, id: n.hosts,
		ip4: netip.AddrFrom4([4]byte{10, a, b, c}),
		ip6: netip.AddrFrom16([16]byte{0: 0xfd, 13: a, 14: b, 15: c}),
	}
	h.life = &Life{host: h}
	n.byIP[h.ip4], n.byIP[h.ip6] = h, h
	return h
}

// Life returns h's current incarnation.
func (h *Host) Life() *Life { return h.life }

// Crash ends h's current incarnation, with all its sockets, and begins the next. The sockets' own observers hear of it
// only from the ready deque, so that a cancellation which follows at once reaches their waiters first.
func (h *Host) Crash() {
	old := h.life
	old.over, h.life = true, &Life{host: h}
	for !old.sockets.Empty() {
		old.sockets.Front().Value.crash()
	}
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

// Life is a host from one start to the next crash.
type Life struct {
	host    *Host
	over    bool
	sockets list.List[crasher] // the open ones, oldest first
}

// crasher is a socket as its Life sees it. Crashing takes it off the list.
type crasher interface{ crash() }

type lifeKey struct{}

// Bind returns ctx, but running in l.
func (l *Life) Bind(ctx context.Context) context.Context { return context.WithValue(ctx, lifeKey{}, l) }

// LifeOf returns what ctx was bound to, or nil.
func LifeOf(ctx context.Context) *Life {
	l, _ := ctx.Value(lifeKey{}).(*Life)
	return l
}

// socket is what every kind of socket has.
type socket struct {
	host *Host
	// id numbers the socket's choices and draws. It counts by host, so that what happens on one host does not renumber
	// the others, and is never zero, which is the stream of async.Rand.
	id                 uint64
	draws              uint64
	life               *Life
	place              list.Node[crasher]
	binding            *binding // nil if it holds no address of its own
	readable, writable turn.Callback
	closed, crashed    bool
}

func (s *socket) open(l *Life, self crasher) {
	h := l.host
	h.opened++
	s.host, s.id, s.life, s.place.Value = h, h.id<<32+h.opened, l, self
	l.sockets.PushBack(&s.place)
}

// release frees the socket's address, and reports false if it was closed already.
func (s *socket) release() bool {
	if s.closed {
		return false
	}
	if s.closed = true; s.life != nil {
		s.life.sockets.Remove(&s.place)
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
	return s.host.net.sim.Draw(s.id, s.draws)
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

func failed(call string, errno syscall.Errno) error { return os.NewSyscallError(call, errno) }

// crashError is what a crashed host's own sockets say. It counts as a cancellation, since a task that meets it on its
// way out has not failed: in production it would not have run at all.
type crashError struct{ like error }

var (
	errCrashedConn   = crashError{syscall.ECONNRESET}
	errCrashedSocket = crashError{net.ErrClosed}
)

func (crashError) Error() string { return "the simulated host has crashed" }

func (e crashError) Is(target error) bool { return target == context.Canceled || target == e.like }
