package stream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl/sim"
)

// nameless is a network that opens no socket and knows no name.
type nameless struct{ netcap.Network }

var errLookup = errors.New("a name was looked up")

func (nameless) Lookup(context.Context, string, string) ([]netip.Addr, error) { return nil, errLookup }

// model is what package net makes of an address. It stops short of looking a name up.
func model(network, address string) (net.Addr, error) {
	host, port, err := net.SplitHostPort(address)
	name := err == nil && host != "" && !isLiteral(host)
	if name {
		address = net.JoinHostPort("", port) // a bad port is found first
	}
	var addr net.Addr
	if strings.HasPrefix(network, "tcp") {
		addr, err = net.ResolveTCPAddr(network, address)
	} else {
		addr, err = net.ResolveUDPAddr(network, address)
	}
	if name && err == nil {
		return nil, errLookup
	} else if err == nil && isIPv4(addr) { // package net keeps a zone here that no socket ever sees
		switch addr := addr.(type) {
		case *net.TCPAddr:
			addr.Zone = ""
		case *net.UDPAddr:
			addr.Zone = ""
		}
	}
	return addr, err
}

func isLiteral(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func FuzzResolve(f *testing.F) {
	networks := []string{"tcp", "tcp4", "tcp6", "udp", "udp4", "udp6"}
	for _, address := range []string{
		"", ":", ":0", "127.0.0.1:80", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:+80", "127.0.0.1:-0", "127.0.0.1:http",
		"127.0.0.1:99999999999999999999", "0.0.0.0:1", "010.0.0.1:1", "[::]:1", "[::%lo]:1", "[::1]:080", "::1:80", "[::1", "[127.0.0.1]:1",
		"[fe80::1%eth0]:1", "[::ffff:1.2.3.4]:1", "[::ffff:1.2.3.4%lo]:1", "[::ffff:0.0.0.0]:1", "name.test:80", "name.test:bad", "\x00:\x00",
	} {
		for i := range networks {
			f.Add(uint8(i), address)
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, address string) {
		network := networks[int(choice)%len(networks)]
		want, wantErr := model(network, address)
		var got []net.Addr
		err := async.Run(t.Context(), func(ctx context.Context) (err error) {
			got, err = resolve(ctx, sched.Of(ctx), nameless{}, networks, network, address)
			return err
		}, async.WithLoop(sim.New()), async.WithStallLimit(0))
		isWanted := func(a net.Addr) bool { return a.Network() == want.Network() && a.String() == want.String() }
		switch {
		case wantErr != nil && (err == nil || err.Error() != wantErr.Error()), wantErr == nil && err != nil:
			t.Fatalf("%s %q: got %v, %v; package net gives %v, %v", network, address, got, err, want, wantErr)
		case err == nil && !slices.ContainsFunc(got, isWanted):
			t.Fatalf("%s %q: got %v; package net gives %v", network, address, got, want)
		}
		for _, addr := range got { // the back ends hand package net this text, on the loop
			if again, err := model(network, addr.String()); err != nil || again.String() != addr.String() {
				t.Fatalf("%s %q: %v reads back as %v, %v", network, address, addr, again, err)
			}
		}
	})
}
