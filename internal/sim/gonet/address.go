package gonet

import (
	"context"
	"net"
	"net/netip"

	"github.com/aio/aio/internal/netio"
)

// resolve returns the addresses that a stands for, at least one. It runs on the loop.
func (h *home) resolve(a netio.Address) ([]net.Addr, error) {
	return a.Resolve(func(family, host string) ([]netip.Addr, error) { return h.network().Lookup(h.ctx, family, host) })
}

// bind resolves address and calls open with it, on the loop.
func (h *home) bind(ctx context.Context, op string, known []string, network, address string, open func(net.Addr) error) error {
	if err := h.check(op); err != nil {
		return err
	}
	parsed, err := netio.ParseAddress(known, network, address, net.LookupPort)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return &net.OpError{Op: "listen", Net: network, Err: err}
	}
	var local net.Addr
	err = h.do(address, func() error {
		addrs, err := h.resolve(parsed)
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
