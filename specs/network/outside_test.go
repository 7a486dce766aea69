package network_test

import (
	"context"
	"io"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// These run on the real network alone: when a call from outside reaches a simulated loop is up to real time.
var _ = DescribeTableSubtree("A connection of a running loop", func(pair func(context.Context) (_, _ duplex)) {
	var loop *async.Loop
	var a, b duplex
	BeforeEach(func() {
		var ctx context.Context
		loop, ctx = NewRunningLoop()
		a, b = pair(ctx)
	})

	waitingRead := func() chan error {
		result := make(chan error, 1)
		go func() { result <- readByte(a) }()
		Consistently(result, moment).ShouldNot(Receive())
		return result
	}

	It("is made and used by a plain goroutine", func() {
		WriteText(a, "hello")
		Expect(a.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(b)).To(BeEquivalentTo("hello"))
	})

	It("wakes a goroutine's read when another closes it", func() {
		result := waitingRead()
		Expect(a.Close()).To(Succeed())
		Eventually(result).Should(Receive(failWith("read", net.ErrClosed)))
	})

	It("wakes a goroutine's read when another sets a deadline", func() {
		result := waitingRead()
		Expect(a.SetReadDeadline(time.Now())).To(Succeed())
		Eventually(result).Should(Receive(failWith("read", os.ErrDeadlineExceeded)))
	})

	It("fails a goroutine's calls, waiting or later, with net.ErrClosed once the loop closes", func() {
		result := waitingRead()
		Expect(loop.Close()).To(Succeed())
		Eventually(result).Should(Receive(And(failWith("read", net.ErrClosed), MatchError(async.ErrClosed))))
		Expect(a.Write([]byte("x"))).Error().To(failWith("write", net.ErrClosed))
		Expect(a.CloseWrite()).To(MatchError(net.ErrClosed))
		Expect(a.SetDeadline(time.Time{})).To(MatchError(net.ErrClosed))
		Expect(a.Close()).To(Or(Succeed(), MatchError(net.ErrClosed)))
	})

	asyncspec.It("suspends only the calling task of another loop", func(ctx context.Context) {
		reader := spawnCall(ctx, func() error { ExpectText(a, "x"); return a.Close() })
		Pause(ctx, moment)
		WriteText(b, "x")
		Expect(AwaitErr(ctx, reader)).To(Succeed())
		Expect(readByte(b)).To(BeIdenticalTo(io.EOF))
	}, asyncspec.Real())

	asyncspec.It("obeys the scope of another loop's task, and loses nothing", func(ctx context.Context) {
		Expect(briefly(ctx, func() error { return readByte(a) })).
			To(And(failWith("read", context.DeadlineExceeded), HaveField("Temporary()", BeTrue())))
		Expect(inEndedScope(ctx, func(context.Context) error { return ErrOf(b.Write([]byte("no"))) })).
			To(failWith("write", context.Canceled))
		WriteText(b, "yes")
		ExpectText(a, "yes")
	}, asyncspec.Real())
}, Entry("over TCP", tcpPair), Entry("over TLS", tlsPair))

var _ = Describe("A listener", func() {
	It("can be opened before its loop runs", func() {
		loop := Must(async.NewLoop())
		defer loop.Close()
		ctx := loop.Bind(context.Background())
		l := MustKeep(stream.Listen(ctx, "tcp", "127.0.0.1:0"))
		client := Must(net.Dial("tcp", l.Addr().String()))
		defer client.Close()
		Expect(loop.RunUntilComplete(async.Spawn(ctx, func(context.Context) error { WriteText(MustKeep(l.Accept()), "hi"); return nil }))).To(Succeed())
		ExpectText(client, "hi")
	})

	It("can be served from a plain goroutine, until the loop closes", func() {
		loop, ctx := NewRunningLoop()
		l, result := listen(ctx), make(chan error, 1)
		go func() { result <- stream.Serve(ctx, l, echo) }()
		expectEcho(dial(ctx, l))
		Expect(loop.Close()).To(Succeed())
		Eventually(result).Should(Receive(MatchError(async.ErrClosed)))
		Expect(stream.Listen(ctx, "tcp", anyPort)).Error().To(MatchError(async.ErrClosed))
		Expect(stream.Dial(ctx, "tcp", l.Addr().String())).Error().To(MatchError(async.ErrClosed))
	})

	It("can be served by another loop, which runs the handlers", func() {
		_, owner := NewRunningLoop()
		l := listen(owner)
		Real(func(ctx context.Context) {
			server := async.Spawn(ctx, func(ctx context.Context) error {
				return stream.Serve(ctx, l, func(inner context.Context, c net.Conn) error {
					Expect(async.RunningLoop(inner)).To(BeIdenticalTo(async.RunningLoop(ctx)))
					return echo(inner, c)
				}, stream.WithTLS(serverConfig()))
			})
			expectEcho(dialTLS(ctx, l))
			server.Cancel()
			Expect(AwaitErr(ctx, server)).To(MatchError(context.Canceled))
		})
	})
})

var _ = onBothNetworks("Closing the loop", func(n network) {
	It("cancels the tasks that wait on sockets, and closes every socket", func() {
		var errs []error
		var left net.Conn
		var calls []func() error
		before := Descriptors()
		n.run(func(ctx context.Context) {
			l := listen(ctx)
			plain, _ := tcpPair(ctx)
			left, _ = tlsPair(ctx)
			calls = []func() error{
				func() error { return ErrOf(l.Accept()) },
				func() error { return readByte(plain) },
				func() error { return ErrOf(plain.Write(zeros)) },
				func() error { return readByte(left) },
				func() error { return ErrOf(left.Write(zeros)) },
			}
			if n.simulated || !Under(Wine) { // Wine lacks UDP.
				packets := MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
				calls = append(calls, func() error { return readDatagram(packets) })
			}
			for _, call := range calls {
				spawnCall(ctx, func() error { errs = append(errs, call()); return nil })
			}
		})
		Expect(errs).To(And(HaveLen(len(calls)), HaveEach(MatchError(context.Canceled))))
		Expect(readByte(left)).To(MatchError(net.ErrClosed))
		Expect(Descriptors()).To(BeNumerically("<=", before))
	})

	It("lets a cancelled task say goodbye under a Shield", func() {
		heard := false
		n.run(func(ctx context.Context) {
			a, b := tlsPair(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				Expect(readByte(a)).To(MatchError(context.Canceled))
				return async.Shield(ctx, func(context.Context) error { WriteText(a, "bye"); ExpectText(b, "bye"); heard = true; return nil })
			})
		})
		Expect(heard).To(BeTrue())
	})
})
