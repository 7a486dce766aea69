// Package network_test specifies packages stream and subprocess. Run it once for each back end: with no build tag, with
// aio_poll and with aio_portable.
package network_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func TestNetwork(t *testing.T) { Suite(t, "Network") }

var _ = CheckLeaks()

// Go's poller opens its own descriptors on first use, and keeps them.
var _ = BeforeSuite(func() { Expect(Must(net.Listen("tcp", anyPort)).Close()).To(Succeed()) })

const (
	anyPort = "127.0.0.1:0"
	// moment is how long a spec lets a call wait when that call is meant never to finish.
	moment = 10 * time.Millisecond
	// flood is more than the buffers of a connection hold.
	floodSize = 24 << 20
)

// network is the real network or the simulated one.
type network struct {
	simulated bool
	run       func(main func(context.Context), opts ...async.Option)
}

// onBothNetworks runs the same specs on each, so that the simulator cannot drift from the real thing.
func onBothNetworks(subject string, specs func(network)) bool { //nolint:unparam // For var _ =, as Describe.
	Describe(subject+" on the real network", func() { specs(network{false, Real}) })
	return Describe(subject+" on the simulated network", func() { specs(network{true, Sim}) })
}

func (n network) realOnly(why string) {
	GinkgoHelper()
	if n.simulated {
		Skip("not simulated: " + why)
	}
}

// needs skips the spec if this network has no sockets of a kind.
func (n network) needs(kind string) {
	GinkgoHelper()
	switch {
	case n.simulated:
	case kind == "unixgram" && runtime.GOOS == "windows":
		Skip("Windows has no Unix datagram sockets")
	case kind == "unix":
		SkipUnder(Wine, "Unix sockets")
	case kind == "udp":
		SkipUnder(Wine, noUDP)
	}
}

const noUDP = "a control code that package net gives each UDP socket"

func linuxOnly(why string) {
	GinkgoHelper()
	if runtime.GOOS != "linux" {
		Skip("Linux only: " + why)
	}
}

// socketPath is short, since a Unix socket's path has about a hundred bytes.
func socketPath() string {
	dir := Must(os.MkdirTemp("", "aio"))
	DeferCleanup(os.RemoveAll, dir)
	return filepath.Join(dir, "s")
}

func listen(ctx context.Context) *stream.Listener {
	GinkgoHelper()
	return MustKeep(stream.Listen(ctx, "tcp", anyPort))
}

func dial(ctx context.Context, l net.Listener) *stream.Conn {
	GinkgoHelper()
	return MustKeep(stream.Dial(ctx, l.Addr().Network(), l.Addr().String()))
}

// reservePort keeps the system from giving l's port to another process once l has closed. It does so with an accepted
// connection, which neither answers a dial nor stands in the way of a new listener that asks for the port by number.
func reservePort(ctx context.Context, l *stream.Listener) {
	GinkgoHelper()
	dial(ctx, l)
	MustKeep(l.Accept())
}

// duplex is a *stream.Conn or a *stream.TLSConn.
type duplex interface {
	net.Conn
	CloseWrite() error
}

func connect(ctx context.Context, l *stream.Listener) (client, server duplex) {
	GinkgoHelper()
	defer l.Close()
	return dial(ctx, l), MustKeep(l.Accept()).(*stream.Conn)
}

func tcpPair(ctx context.Context) (client, server duplex) { return connect(ctx, listen(ctx)) }

func unixPair(ctx context.Context) (client, server duplex) {
	return connect(ctx, MustKeep(stream.Listen(ctx, "unix", socketPath())))
}

func tlsPair(ctx context.Context) (client, server duplex) {
	client, server = tcpPair(ctx)
	return secure(ctx, client, server)
}

func secure(ctx context.Context, client, server net.Conn) (_, _ *stream.TLSConn) {
	GinkgoHelper()
	accepted := async.Go(ctx, func(ctx context.Context) (*stream.TLSConn, error) {
		return stream.TLSServer(ctx, server, serverConfig())
	})
	return Must(stream.TLSClient(ctx, client, clientConfig())), Must(accepted.Await(ctx))
}

// certificate is for localhost and signs itself.
var certificate = sync.OnceValue(func() tls.Certificate {
	return SelfSigned(Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), "localhost")
})

func serverConfig() *tls.Config { return ServerTLS(certificate()) }

func clientConfig() *tls.Config { return ClientTLS(certificate()) }

func echo(_ context.Context, c net.Conn) error { return ErrOf(io.Copy(c, c)) }

func expectEcho(c net.Conn) {
	GinkgoHelper()
	WriteText(c, "ping")
	ExpectText(c, "ping")
}

func readByte(r io.Reader) error { return ErrOf(r.Read(make([]byte, 1))) }

// zeros is shared, since nothing writes to it.
var zeros = make([]byte, floodSize)

// spawnCall runs call in a new task, and lets that get as far as its first wait.
func spawnCall(ctx context.Context, call func() error) *async.Task[struct{}] {
	GinkgoHelper()
	t := async.Spawn(ctx, func(context.Context) error { return call() })
	Expect(async.Yield(ctx)).To(Succeed())
	return t
}

// briefly runs call in a scope that expires in a moment.
func briefly(ctx context.Context, call func() error) error {
	return timeout.Do(ctx, moment, func(context.Context) error { return call() })
}

// inEndedScope runs call in a scope that has ended.
func inEndedScope(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return async.Scope(ctx, call)
}

// inJob runs fn on a plain goroutine while the task waits.
func inJob(ctx context.Context, fn func()) {
	GinkgoHelper()
	Must(async.ToGoroutine(ctx, func(context.Context) (struct{}, error) {
		fn()
		return struct{}{}, nil
	}))
}

// failWith matches a *net.OpError of op that wraps cause.
func failWith(op string, cause error) types.GomegaMatcher {
	return And(BeAssignableToTypeOf(&net.OpError{}), HaveField("Op", op), MatchError(cause))
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// baseline counts the open descriptors, once the loop has those that it opens for its first connection and then keeps.
func baseline(ctx context.Context) int {
	tcpPair(ctx)
	return Descriptors()
}
