package simsock

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
)

var (
	streamNetworks = []string{"tcp", "tcp4", "tcp6", "unix"}
	packetNetworks = []string{"udp", "udp4", "udp6", "unixgram"}
	dialNetworks   = []string{"tcp", "tcp4", "tcp6", "unix", "udp", "udp4", "udp6"}

	errNoAddress = errors.New("missing address")
)

// target is an address whose host is yet to be looked up.
type target struct {
	network string
	host    string // or the path of a Unix socket
	port    uint16
}

// parseTarget reads an address as package net does.
func parseTarget(known []string, network, address string) (target, error) {
	switch {
	case !slices.Contains(known, network):
		return target{}, net.UnknownNetworkError(network)
	case address == "" || strings.HasPrefix(network, "unix"):
		return target{network: network, host: address}, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return target{}, err
	}
	port, err := net.LookupPort(network, service)
	return target{network, host, uint16(port)}, err
}

// resolve returns the addresses that t stands for, at least one. It runs on the loop.
func (h *Home) resolve(t target) (addrs []net.Addr, err error) {
	if strings.HasPrefix(t.network, "unix") {
		return []net.Addr{&net.UnixAddr{Name: t.host, Net: t.network}}, nil
	}
	family := "ip" + t.network[len("tcp"):]
	literal, notLiteral := netip.ParseAddr(t.host)
	ips := []netip.Addr{literal.Unmap()}
	switch {
	case t.host == "":
	case notLiteral != nil:
		ips, err = h.network().Lookup(h.ctx, family, t.host)
	case family != "ip" && ips[0].Is4() != (family == "ip4"):
		return nil, &net.AddrError{Err: "no suitable address found", Addr: t.host}
	}
	for _, ip := range ips {
		addr := netip.AddrPortFrom(ip, t.port)
		if strings.HasPrefix(t.network, "tcp") {
			addrs = append(addrs, net.TCPAddrFromAddrPort(addr))
		} else {
			addrs = append(addrs, net.UDPAddrFromAddrPort(addr))
		}
	}
	return addrs, err
}

// bind resolves address and calls open with it, on the loop.
func (h *Home) bind(ctx context.Context, op string, known []string, network, address string, open func(net.Addr) error) error {
	if err := h.check(op); err != nil {
		return err
	}
	t, err := parseTarget(known, network, address)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return &net.OpError{Op: "listen", Net: network, Err: err}
	}
	var local net.Addr
	err = h.do(address, func() error {
		addrs, err := h.resolve(t)
		if err != nil {
			return err
		}
		local = addrs[0]
		return open(local)
	})
	if err != nil {
		return &net.OpError{Op: "listen", Net: network, Addr: local, Err: err}
	}
	return nil
}
