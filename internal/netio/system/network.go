package system

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// This file is the default loop's network.
//
// Go's net package makes every listener and most outgoing connections, so addresses, defaults and errors are exactly its own.
// The back ends differ in what happens next:
//   - On Unix the descriptor moves to the loop's selector (fd_*.go): epoll on Linux, and poll(2) elsewhere or under the
//     aio_poll build tag.
//   - On other systems, or under the aio_portable tag, it stays with net, whose calls run on goroutines that post their
//     completion to the loop (portable*.go).

// multipathTCP is off whatever GODEBUG says, because a short read is known to empty the socket only with plain TCP.
const multipathTCP = false

// Network implements netcap.Network and netcap.Pipes.
type Network struct {
	Core     *turn.Core
	Post     func(turn.Callback) error // the loop's
	Selector func() (*Selector, error)

	open  container.List[netcap.Socket]
	zones zoneCache //nolint:nolintlint,unused // The portable back end has no use for it.
}

// tracked is the part of a socket that lets the network close it.
type tracked struct {
	network *Network
	node    container.Node[netcap.Socket]
	local   net.Addr
	cleanup runtime.Cleanup
}

func (t *tracked) track(n *Network, self netcap.Socket, local net.Addr) {
	t.network, t.node.Value, t.local = n, self, local
	n.open.PushBack(&t.node)
}

// untrack removes the socket from the open ones, and reports whether it was there.
func (t *tracked) untrack() bool {
	wasOpen := t.node.Linked()
	t.network.open.Remove(&t.node)
	t.cleanup.Stop()
	t.cleanup = runtime.Cleanup{}
	return wasOpen
}

// StopOnClose implements netcap.Collectable.
func (t *tracked) StopOnClose(c runtime.Cleanup) { t.cleanup = c }

func (t *tracked) LocalAddr() net.Addr { return t.local }

// Close closes every socket that is still open.
func (n *Network) Close() {
	for !n.open.Empty() {
		_ = n.open.Front().Value.Close() // Nobody is left to read the error.
	}
}

// Lookup implements netcap.Network.
func (*Network) Lookup(ctx context.Context, network, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, network, host)
}

// Listen implements netcap.Network.
func (n *Network) Listen(_ context.Context, network string, local net.Addr, reusePort bool) (netcap.Listener, error) {
	config := listenConfig(reusePort)
	if _, tcp := local.(*net.TCPAddr); tcp {
		addTCPDefaults(config)
	}
	l, err := config.Listen(context.Background(), network, local.String())
	if err != nil {
		return nil, cause(err)
	}
	return n.adoptListener(l, takeSocketFile(l))
}

// ListenPacket implements netcap.Network.
func (n *Network) ListenPacket(_ context.Context, network string, local net.Addr, reusePort bool) (netcap.PacketConn, error) {
	c, err := listenConfig(reusePort).ListenPacket(context.Background(), network, local.String())
	if err != nil {
		return nil, cause(err)
	}
	return n.adoptPacketConn(c)
}

func listenConfig(reusePort bool) *net.ListenConfig {
	var config net.ListenConfig
	config.SetMultipathTCP(multipathTCP)
	if reusePort {
		config.Control = setReusePort
	}
	return &config
}

// cause strips what net and os wrap around an error, since the caller wraps it again.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if path, ok := errors.AsType[*os.PathError](err); ok {
		return path.Err
	}
	return err
}
