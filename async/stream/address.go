package stream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/proxy"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/threadpool"
)

var (
	streamNetworks = []string{"tcp", "tcp4", "tcp6", "unix"}
	packetNetworks = []string{"udp", "udp4", "udp6", "unixgram"}
	dialNetworks   = []string{"tcp", "tcp4", "tcp6", "unix", "udp", "udp4", "udp6"}

	errNoAddress = errors.New("missing address")
)

// resolve returns the addresses that address stands for, at least one, in the resolver's order.
func resolve(ctx context.Context, l *sched.Loop, n netcap.Network, known []string, network, address string) ([]net.Addr, error) {
	if !slices.Contains(known, network) {
		return nil, net.UnknownNetworkError(network)
	}
	if strings.HasPrefix(network, "unix") {
		return []net.Addr{&net.UnixAddr{Name: address, Net: network}}, nil
	}
	var host, service string
	if address != "" { // As in package net, the empty address means any address and any port.
		var err error
		host, service, err = net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
	}
	port, err := resolvePort(ctx, network, service)
	if err != nil {
		return nil, err
	}
	ips, err := resolveHost(ctx, l, n, "ip"+network[len("tcp"):], host)
	addrs := make([]net.Addr, len(ips))
	for i, ip := range ips {
		addr := netip.AddrPortFrom(ip, uint16(port))
		if strings.HasPrefix(network, "tcp") {
			addrs[i] = net.TCPAddrFromAddrPort(addr)
		} else {
			addrs[i] = net.UDPAddrFromAddrPort(addr)
		}
	}
	return addrs, err
}

func resolvePort(ctx context.Context, network, service string) (int, error) {
	lookup := func(ctx context.Context) (int, error) { return net.DefaultResolver.LookupPort(ctx, network, service) }
	if strings.Trim(service, "0123456789") == "" {
		return lookup(ctx) // A number is only parsed, so this does not block.
	}
	return threadpool.ToGoroutine(ctx, lookup)
}

// resolveHost gives the zero address for an empty host. family is "ip", "ip4" or "ip6".
func resolveHost(ctx context.Context, l *sched.Loop, n netcap.Network, family, host string) (ips []netip.Addr, err error) {
	lookup := func(ctx context.Context) ([]netip.Addr, error) { return n.Lookup(ctx, family, host) }
	literal, parseErr := netip.ParseAddr(host)
	switch {
	case host == "":
		return []netip.Addr{{}}, nil
	case literal.WithZone("") == netip.IPv6Unspecified():
		// Package net adds this fallback too, for a host that can bind "::" but not connect to it.
		ips = append(ips, literal, netip.IPv4Unspecified())
	case parseErr == nil:
		ips = append(ips, literal)
	case l.Simulated():
		err = proxy.Do(ctx, l, "stream: look-up", func() (err error) {
			ips, err = lookup(ctx)
			return err
		})
	default:
		// This avoids the pool, where a look-up would queue behind CPU work.
		ips, err = threadpool.ToGoroutine(ctx, lookup)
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

func isNil(addr net.Addr) bool {
	v := reflect.ValueOf(addr)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func ipOf(addr net.Addr) net.IP {
	switch addr := addr.(type) {
	case *net.TCPAddr:
		return addr.IP
	case *net.UDPAddr:
		return addr.IP
	}
	return nil
}

func isIPv4(addr net.Addr) bool { return ipOf(addr).To4() != nil }

// interleave makes the address families alternate, beginning with the first one's (RFC 8305, section 4).
func interleave(addrs []net.Addr) []net.Addr {
	var first, other []net.Addr
	for _, addr := range addrs {
		if isIPv4(addr) == isIPv4(addrs[0]) {
			first = append(first, addr)
		} else {
			other = append(other, addr)
		}
	}
	mixed := make([]net.Addr, 0, len(addrs))
	for i := range max(len(first), len(other)) {
		if i < len(first) {
			mixed = append(mixed, first[i])
		}
		if i < len(other) {
			mixed = append(mixed, other[i])
		}
	}
	return mixed
}
