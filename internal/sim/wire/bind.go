package wire

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/aio/aio/internal/sim/choice"
)

const (
	// Linux's default ip_local_port_range.
	firstEphemeral = 32768
	ephemerals     = 60999 - firstEphemeral + 1
	// maxPath is the size of sun_path. A path needs a byte of it for its terminator, and an abstract name does not.
	maxPath = 108
	// flowStream is the stream of draws that spreads clients over the sockets of one port. No socket has this id.
	flowStream = 1
)

// binding is a socket's hold on an address. At most one of listener and packets is set.
type binding struct {
	address
	families families
	reuse    bool
	table    *ports // nil for a path
	listener *listener
	packets  *packetConn
}

// ports is a host's TCP or UDP ports.
type ports struct {
	bound map[uint16][]*binding
	next  int // picking goes round, so a port that was just freed stays free for its server's restart
}

// bind takes an address, and picks the port or the path if a has none.
func (h *Host) bind(network string, a address, reuse bool) (*binding, error) {
	if isUnix(network) {
		return h.bindPath(a.path)
	}
	b := &binding{address: a, families: familiesOf(network), reuse: reuse, table: &h.tcp}
	if strings.HasPrefix(network, "udp") {
		b.table = &h.udp
	}
	if !a.wildcard() {
		b.families &= familyOf(a.ip)
		if b.families == 0 || !h.owns(a.ip) {
			return nil, failed("bind", syscall.EADDRNOTAVAIL)
		}
	}
	t := b.table
	if b.port == 0 {
		b.port = t.pick()
	}
	if b.port == 0 || slices.ContainsFunc(t.bound[b.port], b.excludes) {
		return nil, failed("bind", syscall.EADDRINUSE)
	}
	if t.bound == nil {
		t.bound = map[uint16][]*binding{}
	}
	t.bound[b.port] = append(t.bound[b.port], b)
	return b, nil
}

func (b *binding) excludes(other *binding) bool {
	overlap := b.families&other.families != 0 && (b.wildcard() || other.wildcard() || b.ip == other.ip)
	return overlap && (!b.reuse || !other.reuse)
}

// pick returns a free port, or zero.
func (t *ports) pick() uint16 {
	for range ephemerals {
		port := uint16(firstEphemeral + t.next)
		t.next = (t.next + 1) % ephemerals
		if t.bound[port] == nil {
			return port
		}
	}
	return 0
}

func (h *Host) bindPath(path string) (*binding, error) {
	if path == "" {
		path = fmt.Sprintf("@%05x", h.opened)
	}
	switch {
	case tooLong(path):
		return nil, failed("bind", syscall.EINVAL)
	case h.paths[path] != nil:
		return nil, failed("bind", syscall.EADDRINUSE)
	case h.paths == nil:
		h.paths = map[string]*binding{}
	}
	b := &binding{address: address{path: path}}
	h.paths[path] = b
	return b, nil
}

func abstract(path string) bool { return strings.HasPrefix(path, "@") }

func tooLong(path string) bool { return len(path) > maxPath || len(path) == maxPath && !abstract(path) }

func (h *Host) unbind(b *binding) {
	t := b.table
	if t == nil {
		delete(h.paths, b.path)
		return
	}
	t.bound[b.port] = slices.DeleteFunc(t.bound[b.port], func(other *binding) bool { return other == b })
	if len(t.bound[b.port]) == 0 {
		delete(t.bound, b.port)
	}
}

// findPath returns what is bound to a path, or the error of the system call that wanted it.
func (h *Host) findPath(call, path string) (*binding, error) {
	switch b := h.paths[path]; {
	case b != nil:
		return b, nil
	case path == "" || tooLong(path):
		return nil, failed(call, syscall.EINVAL)
	case abstract(path):
		return nil, failed(call, syscall.ECONNREFUSED)
	}
	return nil, failed(call, syscall.ENOENT)
}

// findPort returns the listener or packet socket that gets what is sent to an address, or nil. An exact match beats a
// wildcard. Among equals, one sender always gets the same.
func (h *Host) findPort(t *ports, to, from address) *binding {
	for _, wildcard := range [...]bool{false, true} {
		var room [4]*binding
		found := room[:0]
		for _, b := range t.bound[to.port] {
			matches := b.families&familyOf(to.ip) != 0 && b.wildcard() == wildcard && (wildcard || b.ip == to.ip)
			if matches && (b.listener != nil || b.packets != nil) {
				found = append(found, b)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
		if len(found) > 1 {
			flow := choice.Stream(uint64(from.port), from.ip.String())
			return found[h.net.choices.Draw(flowStream, flow)%uint64(len(found))]
		}
	}
	return nil
}

// shown returns the address that b's socket reports. A named host puts its own in place of the wildcard, so that the
// other hosts can dial it.
func (h *Host) shown(b *binding) address {
	a := b.address
	switch {
	case b.table == nil || !b.wildcard():
	case h != h.net.defaultHost:
		a.ip = h.address(b.families == ipv6)
	case b.families == ipv4:
		a.ip = netip.IPv4Unspecified()
	default:
		a.ip = netip.IPv6Unspecified()
	}
	return a
}

// sender returns the address from which b's socket reaches ip.
func (h *Host) sender(b *binding, ip netip.Addr) address {
	if b.wildcard() {
		return address{ip: h.source(ip), port: b.port}
	}
	return b.address
}
