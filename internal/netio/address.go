package netio

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// These are the networks that Listen, ListenPacket and Dial accept, in packages stream and gonet alike.
var (
	StreamNetworks = []string{"tcp", "tcp4", "tcp6", "unix"}
	PacketNetworks = []string{"udp", "udp4", "udp6", "unixgram"}
	DialNetworks   = []string{"tcp", "tcp4", "tcp6", "unix", "udp", "udp4", "udp6"}
)

// ErrNoAddress has the text of package net's error for a dial or a datagram without a destination.
var ErrNoAddress = errors.New("missing address")

// Address is a parsed address whose host is yet to be looked up.
type Address struct {
	Network string
	host    string // or the path of a Unix socket
	port    uint16
}

// ParseAddress reads an address as package net does, on a network that must be one of known. lookupPort is given the
// port's text, whether that is a name or a number.
func ParseAddress(known []string, network, address string, lookupPort func(network, service string) (int, error)) (Address, error) {
	switch {
	case !slices.Contains(known, network):
		return Address{}, net.UnknownNetworkError(network)
	case address == "" || strings.HasPrefix(network, "unix"): // The empty address means any address and any port.
		return Address{Network: network, host: address}, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return Address{}, err
	}
	port, err := lookupPort(network, service)
	return Address{Network: network, host: host, port: uint16(port)}, err
}

// HostLookup returns the IP addresses of a name. family is "ip", "ip4" or "ip6".
type HostLookup func(family, host string) ([]netip.Addr, error)

// Resolve returns the addresses that a stands for, at least one, in lookup's order. It calls lookup only for a name.
func (a Address) Resolve(lookup HostLookup) ([]net.Addr, error) {
	if strings.HasPrefix(a.Network, "unix") {
		return []net.Addr{&net.UnixAddr{Name: a.host, Net: a.Network}}, nil
	}
	ips, err := resolveHost("ip"+a.Network[len("tcp"):], a.host, lookup)
	if err != nil {
		return nil, err
	}
	addrs := make([]net.Addr, len(ips))
	for i, ip := range ips {
		addr := netip.AddrPortFrom(ip, a.port)
		if strings.HasPrefix(a.Network, "tcp") {
			addrs[i] = net.TCPAddrFromAddrPort(addr)
		} else {
			addrs[i] = net.UDPAddrFromAddrPort(addr)
		}
	}
	return addrs, nil
}

// resolveHost gives the zero address for an empty host.
func resolveHost(family, host string, lookup HostLookup) (ips []netip.Addr, err error) {
	literal, parseErr := netip.ParseAddr(host)
	switch {
	case host == "":
		return []netip.Addr{{}}, nil
	case literal.WithZone("") == netip.IPv6Unspecified():
		// Package net adds this fallback too, for a host that can bind "::" but not connect to it.
		ips = append(ips, literal, netip.IPv4Unspecified())
	case parseErr == nil:
		ips = append(ips, literal)
	default:
		ips, err = lookup(family, host)
	}
	if err != nil {
		return nil, err
	}
	var suitable []netip.Addr
	for _, ip := range ips {
		ip = ip.Unmap()
		if family == "ip" || ip.Is4() == (family == "ip4") {
			suitable = append(suitable, ip)
		}
	}
	if len(suitable) == 0 {
		return nil, &net.AddrError{Err: "no suitable address found", Addr: host}
	}
	return suitable, nil
}
