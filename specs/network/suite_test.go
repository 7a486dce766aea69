// Package network_test specifies packages stream and subprocess. Run it once for each back end: with no build tag, with
// aio_poll and with aio_portable.
package network_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"math/big"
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
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func TestNetwork(t *testing.T) { harness.Suite(t, "Network") }

var _ = harness.CheckLeaks()

// Go's poller opens its own descriptors on first use, and keeps them.
var _ = BeforeSuite(func() { Expect(must(net.Listen("tcp", anyPort)).Close()).To(Succeed()) })

const (
	anyPort = "127.0.0.1:0"
	// moment is how long a spec lets a call wait when that call is meant never to finish.
	moment = 10 * time.Millisecond
	// flood is more than the buffers of a connection hold.
	flood = 24 << 20
)

// network is the real network or the simulated one.
type network struct {
	simulated bool
	run       func(main func(context.Context), opts ...async.Option)
}

// onBothNetworks runs the same specs on each, so that the simulator cannot drift from the real thing.
func onBothNetworks(subject string, specs func(network)) bool { //nolint:unparam // For var _ =, as Describe.
	Describe(subject+" on the real network", func() { specs(network{false, harness.Real}) })
	return Describe(subject+" on the simulated network", func() { specs(network{true, harness.Sim}) })
}

func (n network) realOnly(why string) {
	GinkgoHelper()
	if n.simulated {
		Skip("not simulated: " + why)
	}
}

func linuxOnly(why string) {
	GinkgoHelper()
	if runtime.GOOS != "linux" {
		Skip("Linux only: " + why)
	}
}

func must[T any](v T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return v
}

func errorOf[T any](_ T, err error) error { return err }

// socketPath is short, since a Unix socket's path has about a hundred bytes.
func socketPath() string {
	dir := must(os.MkdirTemp("", "aio"))
	DeferCleanup(os.RemoveAll, dir)
	return filepath.Join(dir, "s")
}

func listen(ctx context.Context) *stream.Listener {
	GinkgoHelper()
	return must(stream.Listen(ctx, "tcp", anyPort))
}

func dial(ctx context.Context, l net.Listener) *stream.Conn {
	GinkgoHelper()
	return must(stream.Dial(ctx, l.Addr().Network(), l.Addr().String()))
}

// duplex is a *stream.Conn or a *stream.TLSConn.
type duplex interface {
	net.Conn
	CloseWrite() error
}

func connect(ctx context.Context, l *stream.Listener) (client, server duplex) {
	GinkgoHelper()
	defer l.Close()
	return dial(ctx, l), must(l.Accept()).(*stream.Conn)
}

func tcpPair(ctx context.Context) (client, server duplex) { return connect(ctx, listen(ctx)) }

func unixPair(ctx context.Context) (client, server duplex) {
	return connect(ctx, must(stream.Listen(ctx, "unix", socketPath())))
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
	return must(stream.TLSClient(ctx, client, clientConfig())), must(accepted.Await(ctx))
}

// certificate is for localhost and signs itself.
var certificate = sync.OnceValue(func() tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		NotAfter:     time.Now().Add(24 * time.Hour),
		DNSNames:     []string{"localhost"},
		IPAddresses:  []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "localhost"
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
})

func serverConfig() *tls.Config { return &tls.Config{Certificates: []tls.Certificate{certificate()}} }

func clientConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(certificate().Leaf)
	return &tls.Config{RootCAs: roots, ServerName: "localhost"}
}

func send(w io.Writer, text string) {
	GinkgoHelper()
	Expect(io.WriteString(w, text)).To(Equal(len(text)))
}

func receive(r io.Reader, text string) {
	GinkgoHelper()
	got := make([]byte, len(text))
	must(io.ReadFull(r, got))
	Expect(string(got)).To(Equal(text))
}

func echo(_ context.Context, c net.Conn) error { return errorOf(io.Copy(c, c)) }

func expectEcho(c net.Conn) {
	GinkgoHelper()
	send(c, "ping")
	receive(c, "ping")
}

func readByte(r io.Reader) error { return errorOf(r.Read(make([]byte, 1))) }

// zeros is shared, since nothing writes to it.
var zeros = make([]byte, flood)

// start runs call in a new task, and lets that get as far as its first wait.
func start(ctx context.Context, call func() error) *async.Task[struct{}] {
	GinkgoHelper()
	t := async.Spawn(ctx, func(context.Context) error { return call() })
	Expect(async.Yield(ctx)).To(Succeed())
	return t
}

func outcome[T any](ctx context.Context, t *async.Task[T]) error { return errorOf(t.Await(ctx)) }

// briefly runs call in a scope that expires in a moment.
func briefly(ctx context.Context, call func() error) error {
	return timeout.Do(ctx, moment, func(context.Context) error { return call() })
}

// cancelled runs call in a scope that has ended.
func cancelled(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return async.Scope(ctx, call)
}

func pause(ctx context.Context) {
	GinkgoHelper()
	Expect(async.Sleep(ctx, moment)).To(Succeed())
}

// until is Eventually for a task, which must not block its loop.
func until(ctx context.Context, holds func() bool) {
	GinkgoHelper()
	for limit := async.Now(ctx).Add(20 * time.Second); !holds(); {
		Expect(async.Now(ctx)).To(BeTemporally("<", limit), "the condition never held")
		Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
	}
}

// aside runs fn on a plain goroutine while the task waits.
func aside(ctx context.Context, fn func()) {
	GinkgoHelper()
	must(async.ToGoroutine(ctx, func(context.Context) (struct{}, error) {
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
	return harness.Descriptors()
}

// background is a loop that runs on a goroutine of its own until the spec ends.
func background() (*async.Loop, context.Context) {
	var reports harness.Reports
	l := must(async.NewLoop(async.WithErrorHandler(reports.Add), async.WithStallLimit(0)))
	stopped := make(chan error)
	go func() { stopped <- l.RunForever() }()
	Eventually(l.IsRunning).Should(BeTrue())
	DeferCleanup(func() {
		Expect(l.Close()).To(Succeed())
		Expect(<-stopped).To(Succeed())
		Expect(reports.All()).To(BeEmpty())
	})
	return l, l.Bind(context.Background())
}
