package stream

import (
	"context"
	"net"
	"net/netip"
	"reflect"
	"strings"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/threadpool"
)

// resolve returns the addresses that address stands for, at least one, in the resolver's order.
func resolve(ctx context.Context, l *sched.Loop, n netcap.Network, known []string, network, address string) ([]net.Addr, error) {
	parsed, err := netio.ParseAddress(known, network, address, func(network, service string) (int, error) {
		return lookupPort(ctx, network, service)
	})
	if err != nil {
		return nil, err
	}
	return parsed.Resolve(func(family, host string) ([]netip.Addr, error) { return lookupHost(ctx, l, n, family, host) })
}

func lookupPort(ctx context.Context, network, service string) (int, error) {
	lookup := func(ctx context.Context) (int, error) { return net.DefaultResolver.LookupPort(ctx, network, service) }
	if strings.Trim(service, "0123456789") == "" {
		return lookup(ctx) // A number is only parsed, so this does not block.
	}
	return threadpool.ToGoroutine(ctx, lookup)
}

func lookupHost(ctx context.Context, l *sched.Loop, n netcap.Network, family, host string) ([]netip.Addr, error) {
	lookup := func(ctx context.Context) ([]netip.Addr, error) { return n.Lookup(ctx, family, host) }
	if _, atOnce := n.(netcap.Directory); !atOnce {
		// This avoids the pool, where a look-up would queue behind CPU work.
		return threadpool.ToGoroutine(ctx, lookup)
	}
	var ips []netip.Addr
	err := await.Call(ctx, l, "stream: look-up", func() (err error) {
		ips, err = lookup(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return ips, nil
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
