package network_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// dialOrdinaryPeer returns a connection of ctx's loop, and its peer of package net's. Both are closed after the spec.
func dialOrdinaryPeer(ctx context.Context) (*stream.Conn, net.Conn) {
	GinkgoHelper()
	l := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	c := MustKeep(stream.Dial(ctx, "tcp", l.Addr().String()))
	peer := MustKeep(l.Accept())
	DeferCleanup(func() { _, _ = c.Close(), peer.Close() })
	Expect(peer.SetDeadline(time.Now().Add(30 * time.Second))).To(Succeed())
	return c, peer
}

// secureOrdinaryPeer is dialOrdinaryPeer with TLS.
func secureOrdinaryPeer(ctx context.Context) (*stream.TLSConn, net.Conn) {
	GinkgoHelper()
	c, peer := dialOrdinaryPeer(ctx)
	cert := SelfSigned(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "peer.test")
	server := tls.Server(peer, ServerTLS(cert))
	accepted := OnGoroutine(server.Handshake)
	client := Must(stream.TLSClient(ctx, c, ClientTLS(cert)))
	Expect(MustReceive(accepted)).To(Succeed())
	return client, server
}

var _ = Describe("While a task holds the loop, a goroutine", func() {
	var ctx context.Context
	BeforeEach(func() { _, ctx = NewRunningLoop() })

	DescribeTableSubtree("with a connection", func(connect func(context.Context) (net.Conn, net.Conn)) {
		var c, peer net.Conn
		var reading <-chan error
		BeforeEach(func() {
			c, peer = connect(ctx)
			reading = OnGoroutine(func() error { return readByte(c) })
			Consistently(reading, 30*time.Millisecond).ShouldNot(Receive())
		})

		It("closes it at once, which ends a read that waits and fails later calls", func() {
			release := HoldLoop(ctx)
			Expect(MustReceive(OnGoroutine(c.Close))).To(Succeed())
			Expect(MustReceive(reading)).To(MatchError(net.ErrClosed))
			Expect(MustReceive(OnGoroutine(func() error { return readByte(c) }))).To(MatchError(net.ErrClosed))
			release()
			Expect(readByte(peer)).To(MatchError(io.EOF))
		})

		It("has a read end at its deadline, and loses no byte", func() {
			release := HoldLoop(ctx)
			Expect(c.SetReadDeadline(time.Now().Add(20 * time.Millisecond))).To(Succeed())
			WriteText(peer, "kept")
			Expect(MustReceive(reading)).To(MatchError(os.ErrDeadlineExceeded))
			Expect(c.SetReadDeadline(time.Time{})).To(Succeed())
			release()
			ExpectText(c, "kept")
		})
	},
		Entry("over TCP", func(ctx context.Context) (net.Conn, net.Conn) { return dialOrdinaryPeer(ctx) }),
		Entry("over TLS", func(ctx context.Context) (net.Conn, net.Conn) { return secureOrdinaryPeer(ctx) }),
	)

	It("shuts a connection's sending side without waiting", func() {
		c, peer := dialOrdinaryPeer(ctx)
		release := HoldLoop(ctx)
		Expect(MustReceive(OnGoroutine(c.CloseWrite))).To(Succeed())
		release()
		Expect(readByte(peer)).To(MatchError(io.EOF))
	})

	It("frees a listener's port by closing it", func() {
		l := listen(ctx)
		reservePort(ctx, l)
		HoldLoop(ctx)
		Expect(MustReceive(OnGoroutine(l.Close))).To(Succeed())
		Expect(Must(net.Listen("tcp", l.Addr().String())).Close()).To(Succeed())
	})

	It("frees a Unix listener's path by closing it, and the loop leaves the path's next owner alone", func() {
		SkipUnder(Wine, "Unix sockets")
		path := filepath.Join(GinkgoT().TempDir(), "s")
		l := MustKeep(stream.Listen(ctx, "unix", path))
		release := HoldLoop(ctx)
		Expect(MustReceive(OnGoroutine(l.Close))).To(Succeed())
		defer Must(net.Listen("unix", path)).Close()
		release()
		ExpectSuccess(ctx, async.Spawn(ctx, async.Yield))
		Expect(path).To(BeAnExistingFile())
	})

	It("has Listen and Dial end with their ctx", func() {
		HoldLoop(ctx)
		for _, open := range []func(context.Context) error{
			func(ctx context.Context) error { return ErrOf(stream.Listen(ctx, "tcp", "127.0.0.1:0")) },
			func(ctx context.Context) error { return ErrOf(stream.ListenPacket(ctx, "udp", "127.0.0.1:0")) },
			func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "unix", GinkgoT().TempDir())) },
		} {
			limited, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			Expect(MustReceive(OnGoroutine(func() error { return open(limited) }))).To(MatchError(context.DeadlineExceeded))
			cancel()
		}
	})
})

var _ = Describe("A socket call in a job", func() {
	inJob := func(ctx context.Context, fn Proc) error {
		return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, fn(ctx) }))
	}

	It("ends with the job's ctx, so a silent peer does not hold up closing", func() {
		l, ctx := NewRunningLoop(async.WithShutdownTimeout(10 * time.Second))
		c, _ := dialOrdinaryPeer(ctx)
		copying := make(chan struct{})
		t := async.Spawn(ctx, func(ctx context.Context) error {
			return inJob(ctx, func(context.Context) error {
				close(copying)
				return ErrOf(io.Copy(io.Discard, c))
			})
		})
		MustReceive(copying)
		Expect(l.Close()).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("obeys a Timeout around it", func() {
		_, ctx := NewRunningLoop()
		c, _ := dialOrdinaryPeer(ctx)
		Expect(MustReceive(OnGoroutine(func() error {
			return inJob(ctx, func(ctx context.Context) error {
				return timeout.Do(ctx, 20*time.Millisecond, func(context.Context) error { return readByte(c) })
			})
		}))).To(MatchError(context.DeadlineExceeded))
	})

	It("gives up a write that the peer does not read, when the job's ctx has ended", func() {
		_, ctx := NewRunningLoop()
		c, _ := dialOrdinaryPeer(ctx)
		ending, end := context.WithCancel(ctx)
		Expect(MustReceive(OnGoroutine(func() error {
			return inJob(ending, func(context.Context) error {
				end()
				return ErrOf(c.Write(zeros))
			})
		}))).To(MatchError(context.Canceled))
	})

	It("goes through after the job's ctx has ended, if it need not wait", func() {
		_, ctx := NewRunningLoop()
		c, peer := dialOrdinaryPeer(ctx)
		ending, end := context.WithCancel(ctx)
		Expect(inJob(ending, func(context.Context) error {
			end()
			return ErrOf(io.WriteString(c, "goodbye"))
		})).To(Succeed())
		ExpectText(peer, "goodbye")
	})
})
