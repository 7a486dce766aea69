package network_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

func portOf(addr net.Addr) string {
	_, port, _ := net.SplitHostPort(addr.String())
	return port
}

var _ = onBothNetworks("A listener", func(n network) {
	it := func(text string, body func(ctx context.Context, l *stream.Listener)) {
		It(text, Offset(1), func() { n.run(func(ctx context.Context) { body(ctx, listen(ctx)) }) })
	}
	accept := func(l net.Listener) func() error { return func() error { return ErrOf(l.Accept()) } }

	it("picks a port, at which localhost and an empty host reach it", func(ctx context.Context, l *stream.Listener) {
		Expect(l.Addr()).To(And(BeAssignableToTypeOf(&net.TCPAddr{}), HaveField("Port", Not(BeZero()))))
		for _, host := range []string{"localhost", "127.0.0.1", ""} {
			WriteText(MustKeep(stream.Dial(ctx, "tcp4", net.JoinHostPort(host, portOf(l.Addr())))), "x")
			ExpectText(MustKeep(l.Accept()), "x")
		}
	})

	it("wakes every waiting Accept with net.ErrClosed when it is closed", func(ctx context.Context, l *stream.Listener) {
		first, second := spawnCall(ctx, accept(l)), spawnCall(ctx, accept(l))
		Expect(l.Close()).To(Succeed())
		Expect(AwaitErr(ctx, first)).To(failWith("accept", net.ErrClosed))
		Expect(AwaitErr(ctx, second)).To(failWith("accept", net.ErrClosed))
		Expect(l.Close()).To(failWith("close", net.ErrClosed))
	})

	it("on Close frees its port, drops its backlog and spares what it has accepted", func(ctx context.Context, l *stream.Listener) {
		client, server := dial(ctx, l), MustKeep(l.Accept())
		waiting := dial(ctx, l)
		Expect(l.Close()).To(Succeed())
		Expect(readByte(waiting)).To(HaveOccurred())
		WriteText(client, "x")
		ExpectText(server, "x")
		MustKeep(stream.Listen(ctx, "tcp", l.Addr().String()))
	})

	it("obeys its deadline", func(ctx context.Context, l *stream.Listener) {
		Expect(l.SetDeadline(async.Now(ctx).Add(moment))).To(Succeed())
		Expect(l.Accept()).Error().To(And(failWith("accept", os.ErrDeadlineExceeded), Satisfy(isTimeout)))
		Expect(l.SetDeadline(time.Time{})).To(Succeed())
		dial(ctx, l)
		MustKeep(l.Accept())
	})

	it("hands a connection out exactly once, whenever its Accept is cancelled", func(ctx context.Context, l *stream.Listener) {
		for steps := range 6 {
			acceptor := async.Go(ctx, func(context.Context) (net.Conn, error) { return l.Accept() })
			var client *stream.Conn
			dialler := spawnCall(ctx, func() error { client = dial(ctx, l); return nil })
			for range steps * steps {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			acceptor.Cancel()
			server, err := acceptor.Await(ctx)
			if err != nil {
				Expect(err).To(failWith("accept", context.Canceled))
				server = MustKeep(l.Accept())
			}
			Expect(AwaitErr(ctx, dialler)).To(Succeed())
			Expect(server.RemoteAddr().String()).To(Equal(client.LocalAddr().String()))
		}
		Expect(briefly(ctx, accept(l))).To(MatchError(context.DeadlineExceeded))
	})

	It("outlives the ctx that it was made with, as does a connection", func() {
		n.run(func(ctx context.Context) {
			short, cancel := context.WithCancel(ctx)
			l := listen(short)
			client := dial(short, l)
			cancel()
			WriteText(client, "x")
			ExpectText(MustKeep(l.Accept()), "x")
		})
	})

	It("gives a connection to the wildcard its real local address", func() {
		n.run(func(ctx context.Context) {
			l := MustKeep(stream.Listen(ctx, "tcp", ":0"))
			address := "127.0.0.1:" + portOf(l.Addr())
			MustKeep(stream.Dial(ctx, "tcp", address))
			Expect(MustKeep(l.Accept()).LocalAddr().String()).To(Equal(address))
		})
	})

	It("shares its port under ReusePort, and each sharer gets connections", func() {
		linuxOnly("other systems do not spread connections")
		n.run(func(ctx context.Context) {
			first := MustKeep(stream.Listen(ctx, "tcp", anyPort, stream.ReusePort()))
			second := MustKeep(stream.Listen(ctx, "tcp", first.Addr().String(), stream.ReusePort()))
			Expect(stream.Listen(ctx, "tcp", first.Addr().String())).Error().To(MatchError(SocketError(syscall.EADDRINUSE)))
			for range 40 {
				dial(ctx, first)
			}
			MustKeep(first.Accept())
			MustKeep(second.Accept())
		})
	})

	it("sees the address that a client chose with LocalAddr", func(ctx context.Context, l *stream.Listener) {
		linuxOnly("elsewhere loopback has one address")
		MustKeep(stream.Dial(ctx, "tcp", l.Addr().String(), stream.LocalAddr(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 9)})))
		Expect(MustKeep(l.Accept()).RemoteAddr().String()).To(HavePrefix("127.0.0.9:"))
		MustKeep(stream.Dial(ctx, "tcp", l.Addr().String(), stream.LocalAddr((*net.TCPAddr)(nil))))
	})

	Describe("on a Unix path", func() {
		BeforeEach(func() { n.needs("unix") })

		It("refuses a second listener while the first lives, and gives the path up on Close", func() {
			n.run(func(ctx context.Context) {
				path := socketPath()
				l := MustKeep(stream.Listen(ctx, "unix", path))
				Expect(stream.Listen(ctx, "unix", path)).Error().To(failWith("listen", SocketError(syscall.EADDRINUSE)))
				dial(ctx, l)
				Expect(l.Close()).To(Succeed())
				Expect(stream.Dial(ctx, "unix", path)).Error().To(failWith("dial", SocketError(syscall.ENOENT)))
				MustKeep(stream.Listen(ctx, "unix", path))
			})
		})

		It("removes its file when the loop closes", func() {
			n.realOnly("the simulator makes no files")
			path := socketPath()
			n.run(func(ctx context.Context) {
				MustKeep(stream.Listen(ctx, "unix", path))
				Expect(path).To(BeAnExistingFile())
			})
			Expect(path).NotTo(BeAnExistingFile())
		})
	})
})

var _ = onBothNetworks("A plain connection", func(n network) {
	DescribeTable("fails a waiting write when its sending side is shut", func(kind string, pair func(context.Context) (_, _ duplex)) {
		n.needs(kind)
		n.run(func(ctx context.Context) {
			a, _ := pair(ctx)
			writer := spawnCall(ctx, func() error { return ErrOf(a.Write(zeros)) })
			Pause(ctx, moment)
			Expect(a.CloseWrite()).To(Succeed())
			Expect(AwaitErr(ctx, writer)).To(failWith("write", SocketError(syscall.EPIPE)))
		})
	}, Entry("over TCP", "tcp", tcpPair), Entry("over a Unix socket", "unix", unixPair))

	It("wakes its reader and its writer when the peer resets it", func() {
		n.run(func(ctx context.Context) {
			a, b := tcpPair(ctx)
			reader := spawnCall(ctx, func() error { return readByte(a) })
			writer := spawnCall(ctx, func() error { return ErrOf(a.Write(zeros)) })
			ExpectText(b, "\x00")
			Expect(b.Close()).To(Succeed()) // with bytes unread
			readErr, writeErr := AwaitErr(ctx, reader), AwaitErr(ctx, writer)
			Expect(readErr).To(Or(MatchError(SocketError(syscall.ECONNRESET)), MatchError(io.EOF)))
			Expect(writeErr).To(Or(MatchError(SocketError(syscall.ECONNRESET)), MatchError(SocketError(syscall.EPIPE))))
			Expect(errors.Join(readErr, writeErr)).To(MatchError(SocketError(syscall.ECONNRESET)))
		})
	})
})

var _ = onBothNetworks("Bad input", func(n network) {
	DescribeTable("is refused by Dial as by net.Dial", func(network, address string) {
		want := ErrOf(net.Dial(network, address))
		n.run(func(ctx context.Context) {
			Expect(stream.Dial(ctx, network, address)).Error().To(And(BeAssignableToTypeOf(want), MatchError(want.Error())))
		})
	},
		Entry("no address", "tcp", ""),
		Entry("no path", "unix", ""),
		Entry("no port", "tcp", "127.0.0.1"),
		Entry("too many colons", "tcp", "::1:80"),
		Entry("an open bracket", "tcp", "[::1:80"),
		Entry("a port out of range", "tcp", "127.0.0.1:65536"),
		Entry("a negative port", "tcp", "127.0.0.1:-1"),
		Entry("the wrong family", "tcp6", "127.0.0.1:80"),
		Entry("an unknown network", "carrier-pigeon", "127.0.0.1:80"),
	)

	DescribeTable("is refused by Listen as by net.Listen", func(network, address string) {
		want := ErrOf(net.Listen(network, address))
		n.run(func(ctx context.Context) {
			Expect(stream.Listen(ctx, network, address)).Error().To(And(BeAssignableToTypeOf(want), MatchError(want.Error())))
		})
	},
		Entry("no port", "tcp", "127.0.0.1"),
		Entry("a port out of range", "tcp", "127.0.0.1:99999"),
		Entry("the wrong family", "tcp4", "[::1]:0"),
		Entry("an unknown network", "tcp5", anyPort),
	)

	It("names a network of the wrong kind", func() {
		n.run(func(ctx context.Context) {
			Expect(stream.Dial(ctx, "unixgram", "s")).Error().To(MatchError(net.UnknownNetworkError("unixgram")))
			Expect(stream.ListenPacket(ctx, "tcp", anyPort)).Error().To(MatchError(net.UnknownNetworkError("tcp")))
		})
	})

	It("names a port in use and a refused connection, and leaves no descriptor", func() {
		n.run(func(ctx context.Context) {
			l, gone := listen(ctx), listen(ctx)
			reservePort(ctx, gone)
			Expect(gone.Close()).To(Succeed())
			before := Descriptors()
			Expect(stream.Listen(ctx, "tcp", l.Addr().String())).Error().
				To(And(failWith("listen", SocketError(syscall.EADDRINUSE)), MatchError(ContainSubstring(l.Addr().String()))))
			Expect(stream.Dial(ctx, "tcp", gone.Addr().String())).Error().
				To(And(failWith("dial", SocketError(syscall.ECONNREFUSED)), MatchError(ContainSubstring(gone.Addr().String()))))
			Expect(Descriptors()).To(Equal(before))
		})
	})

	It("refuses a LocalAddr that cannot reach the address", func() {
		n.run(func(ctx context.Context) {
			address := listen(ctx).Addr().String()
			for _, local := range []net.Addr{&net.TCPAddr{IP: net.IPv6loopback}, &net.UnixAddr{Name: "s", Net: "unix"}, &net.UDPAddr{}} {
				want := ErrOf((&net.Dialer{LocalAddr: local}).Dial("tcp", address))
				Expect(stream.Dial(ctx, "tcp", address, stream.LocalAddr(local))).Error().To(MatchError(errors.Unwrap(want)))
			}
		})
	})

	It("opens nothing under an ended ctx, or one that has no loop", func() {
		n.run(func(ctx context.Context) {
			l := listen(ctx)
			for _, open := range []func(context.Context) error{
				func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "tcp", l.Addr().String())) },
				func(ctx context.Context) error { return ErrOf(stream.Listen(ctx, "tcp", anyPort)) },
				func(ctx context.Context) error { return ErrOf(stream.ListenPacket(ctx, "udp", anyPort)) },
			} {
				Expect(inEndedScope(ctx, open)).To(MatchError(context.Canceled))
				Expect(open(context.Background())).To(MatchError(async.ErrNoLoop))
			}
			Expect(briefly(ctx, func() error { return ErrOf(l.Accept()) })).To(MatchError(context.DeadlineExceeded))
		})
	})
})

var _ = It("A simulated connection refuses a deadline from the real clock, and names the cure", func() {
	Sim(func(ctx context.Context) {
		a, _ := tcpPair(ctx)
		Expect(a.SetDeadline(time.Now().Add(time.Second))).To(MatchError(ContainSubstring("async.Now")))
	})
})
