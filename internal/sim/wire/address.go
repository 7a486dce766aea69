package wire

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// address is an IP address with its port, or the path of a Unix socket.
type address struct {
	ip   netip.Addr // not valid for a path, or where a nil net.IP was given
	port uint16
	path string
}

// unnamed is what Go calls a Unix socket that has no path, on Linux.
const unnamed = "@"

func addressOf(a net.Addr) address {
	var ap netip.AddrPort
	switch a := a.(type) {
	case *net.TCPAddr:
		ap = a.AddrPort()
	case *net.UDPAddr:
		ap = a.AddrPort()
	case *net.UnixAddr:
		if a != nil {
			return address{path: a.Name}
		}
	}
	return address{ip: ap.Addr().Unmap().WithZone(""), port: ap.Port()}
}

func (a address) wildcard() bool { return !a.ip.IsValid() || a.ip.IsUnspecified() }

func (a address) stream() net.Addr {
	if a.path != "" {
		return &net.UnixAddr{Net: "unix", Name: a.path}
	}
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(a.ip, a.port))
}

func (a address) packet() net.Addr {
	if a.path != "" {
		return &net.UnixAddr{Net: "unixgram", Name: a.path}
	}
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(a.ip, a.port))
}

// label names an address of h in a report.
func (a address) label(h *Host) string {
	if a.path != "" {
		return h.name + ":" + strconv.Quote(a.path)
	}
	return h.name + ":" + strconv.Itoa(int(a.port))
}

func isUnix(network string) bool { return strings.HasPrefix(network, "unix") }

func loopback(v6 bool) netip.Addr {
	if v6 {
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// dialedIP returns the IP address that a dial of a on the given network goes to. A wildcard stands for the loopback address.
func (a address) dialedIP(network string) netip.Addr {
	if !a.wildcard() {
		return a.ip
	}
	allowed := familiesOf(network)
	return loopback(allowed == ipv6 || allowed != ipv4 && a.ip.Is6())
}

// families is a set of IP versions.
type families uint8

const (
	ipv4 families = 1 << iota
	ipv6
)

func familyOf(ip netip.Addr) families {
	if ip.Is6() {
		return ipv6
	}
	return ipv4
}

func familiesOf(network string) families {
	switch {
	case strings.HasSuffix(network, "4"):
		return ipv4
	case strings.HasSuffix(network, "6"):
		return ipv6
	}
	return ipv4 | ipv6
}
