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
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Serve with Grace", func() {
	const grace = 10 * time.Second

	serveOne := func(ctx context.Context) (*stream.Listener, *async.Task[struct{}], *stream.Conn) {
		l, server := spawnServe(ctx, echo, stream.Grace(grace))
		c := dial(ctx, l)
		expectEcho(c)
		return l, server, c
	}

	It("stops accepting when its ctx ends, and returns as soon as the handlers have", InEverySeed(func(ctx context.Context) {
		l, server, c := serveOne(ctx)
		elapsed := Stopwatch(ctx)
		server.Cancel()
		Pause(ctx, time.Second)
		late := dial(ctx, l)
		expectEcho(c)
		Expect(c.Close()).To(Succeed())
		Expect(AwaitErr(ctx, server)).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeAbout(time.Second))
		Expect(MustKeep(l.Accept()).RemoteAddr()).To(Equal(late.LocalAddr()))
	}))

	DescribeTable("cancels the handlers that outlast the grace",
		func(stop func(context.Context, *stream.Listener, *async.Task[struct{}]), want error, after time.Duration) {
			EverySeed(func(ctx context.Context) {
				l, server, c := serveOne(ctx)
				elapsed := Stopwatch(ctx)
				stop(ctx, l, server)
				Expect(AwaitErr(ctx, server)).To(MatchError(want))
				Expect(elapsed()).To(BeAbout(after))
				Expect(readByte(c)).To(MatchError(io.EOF))
			})
		},
		Entry("when its ctx ends", func(_ context.Context, _ *stream.Listener, server *async.Task[struct{}]) {
			server.Cancel()
		}, context.Canceled, grace),
		Entry("when its ctx ends after the listener has closed", func(ctx context.Context, l *stream.Listener, server *async.Task[struct{}]) {
			Expect(l.Close()).To(Succeed())
			Pause(ctx, time.Minute)
			server.Cancel()
		}, context.Canceled, time.Minute+grace),
		Entry("when the listener's deadline passes", func(ctx context.Context, l *stream.Listener, _ *async.Task[struct{}]) {
			Expect(l.SetDeadline(async.Now(ctx))).To(Succeed())
		}, os.ErrDeadlineExceeded, grace),
	)

	It("returns nil once the listener has closed and the handlers have returned", InEverySeed(func(ctx context.Context) {
		l, server, c := serveOne(ctx)
		Expect(l.Close()).To(Succeed())
		Pause(ctx, 2*grace)
		expectEcho(c)
		Expect(c.Close()).To(Succeed())
		ExpectSuccess(ctx, server)
	}))

	It("gives none when the loop closes, even to a goroutine's call", func() {
		loop, ctx := NewRunningLoop(async.WithShutdownTimeout(grace))
		l := listen(ctx)
		stopped := OnGoroutine(func() error { return stream.Serve(ctx, l, echo, stream.Grace(time.Hour)) })
		expectEcho(dial(ctx, l))
		Expect(loop.Close()).To(Succeed())
		Expect(MustReceive(stopped)).To(MatchError(async.ErrClosed))
	})

	It("gives none when the host crashes during the grace", InEverySeed(func(ctx context.Context) {
		host := simnet.NewHost(ctx, "server")
		server := host.Spawn(func(ctx context.Context) error {
			wait := func(ctx context.Context, _ net.Conn) error { return Forever(ctx) }
			return stream.Serve(ctx, MustKeep(stream.Listen(ctx, "tcp", ":7")), wait, stream.Grace(grace))
		})
		LetOthersRun(ctx)
		MustKeep(stream.Dial(ctx, "tcp", "server:7"))
		LetOthersRun(ctx)
		server.Cancel()
		Pause(ctx, time.Second)
		Expect(server.IsDone()).To(BeFalse())
		host.Crash()
		LetOthersRun(ctx)
		Expect(server.Cancelled()).To(BeTrue())
	}))

	asyncspec.It("refuses a negative time", func(ctx context.Context) {
		Expect(stream.Serve(ctx, listen(ctx), echo, stream.Grace(-1))).To(Explain("stream.Grace"))
	})
})
