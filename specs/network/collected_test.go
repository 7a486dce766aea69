package network_test

import (
	"context"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// collectUntil runs the collector until holds reports true.
func collectUntil(ctx context.Context, holds func() bool) {
	GinkgoHelper()
	asyncspec.Eventually(ctx, func() bool {
		runtime.GC()
		return holds()
	}).Should(BeTrue())
}

// collectTwice gives the collector, and the loop after it, every chance to close what they would.
func collectTwice(ctx context.Context) {
	for range 2 {
		var collected atomic.Bool
		runtime.AddCleanup(new([32]byte), collected.Store, true)
		collectUntil(ctx, collected.Load)
		Turns(ctx, 3)
	}
}

var _ = Describe("A socket that nothing refers to", func() {
	asyncspec.It("is closed by the collector, so that its peer reads the end", func(ctx context.Context) {
		l := listen(ctx)
		Must(stream.Dial(ctx, "tcp", l.Addr().String()))
		server := Must(l.Accept())
		reader := spawnCall(ctx, func() error { return readByte(server) })
		collectUntil(ctx, reader.IsDone)
		Expect(AwaitErr(ctx, reader)).To(BeIdenticalTo(io.EOF))
	}, asyncspec.Real())

	DescribeTable("gives its descriptor back", func(kind string, open func(context.Context)) {
		network{}.needs(kind)
		Real(func(ctx context.Context) {
			before := baseline(ctx)
			for range 20 {
				open(ctx)
			}
			collectUntil(ctx, func() bool { return Descriptors() <= before })
		})
	},
		Entry("as a listener", "tcp", func(ctx context.Context) { Must(stream.Listen(ctx, "tcp", anyPort)) }),
		Entry("as a datagram socket", "udp", func(ctx context.Context) { Must(stream.ListenPacket(ctx, "udp", anyPort)) }),
		Entry("as either end of a TLS session", "tcp", func(ctx context.Context) {
			l := Must(stream.Listen(ctx, "tcp", anyPort))
			secure(ctx, Must(stream.Dial(ctx, "tcp", l.Addr().String())), Must(l.Accept()))
		}),
	)

	asyncspec.It("stays open while a task waits on it", func(ctx context.Context) {
		l := listen(ctx)
		client := dial(ctx, l)
		reader := spawnCall(ctx, func() error { return readByte(Must(l.Accept())) })
		collectTwice(ctx)
		WriteText(client, "x")
		ExpectSuccess(ctx, reader)
	}, asyncspec.Real())

	It("stays open in a simulation, which has to replay", func() {
		Sim(func(ctx context.Context) {
			l := listen(ctx)
			Must(stream.Dial(ctx, "tcp", l.Addr().String()))
			server := Must(l.Accept())
			collectTwice(ctx)
			Expect(briefly(ctx, func() error { return readByte(server) })).To(MatchError(context.DeadlineExceeded))
		})
	})

	It("is freed with a closed loop that refers to it", func() {
		var listener weak.Pointer[stream.Listener]
		func() {
			var held net.Listener
			Real(func(ctx context.Context) {
				l := Must(stream.Listen(ctx, "tcp", anyPort))
				held, listener = l, weak.Make(l)
			}, async.WithErrorHandler(func(error) { _ = held.Close() }))
		}()
		Eventually(func() bool {
			runtime.GC()
			return listener.Value() == nil
		}).Should(BeTrue())
	})
})
