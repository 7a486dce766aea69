package network_test

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

type handler = func(context.Context, net.Conn) error

func spawnServe(ctx context.Context, handle handler, opts ...stream.ServeOption) (*stream.Listener, *async.Task[struct{}]) {
	l := listen(ctx)
	return l, async.Spawn(ctx, func(ctx context.Context) error { return stream.Serve(ctx, l, handle, opts...) })
}

func dialTLS(ctx context.Context, l net.Listener) *stream.TLSConn {
	GinkgoHelper()
	return Must(stream.TLSClient(ctx, dial(ctx, l), clientConfig()))
}

// reported runs main, and returns what went to the error handler.
func (n network) reported(main func(context.Context, *Reports)) []error {
	GinkgoHelper()
	var reports Reports
	n.run(func(ctx context.Context) { main(ctx, &reports) }, async.WithErrorHandler(reports.Add))
	return reports.All()
}

var _ = onBothNetworks("Serve", func(n network) {
	It("runs handlers side by side, and closes each connection after its own", func() {
		n.run(func(ctx context.Context) {
			l, _ := spawnServe(ctx, func(_ context.Context, c net.Conn) error { return ErrOf(io.CopyN(c, c, 4)) })
			idle, busy := dial(ctx, l), dial(ctx, l)
			expectEcho(busy)
			Expect(readByte(busy)).To(MatchError(io.EOF))
			expectEcho(idle)
		})
	})

	It("lets the handlers finish when the listener closes, and returns nil", func() {
		n.run(func(ctx context.Context) {
			l, server := spawnServe(ctx, echo)
			c := dial(ctx, l)
			expectEcho(c)
			Expect(l.Close()).To(Succeed())
			Pause(ctx, moment)
			expectEcho(c)
			Expect(server.IsDone()).To(BeFalse())
			Expect(c.Close()).To(Succeed())
			Expect(AwaitErr(ctx, server)).To(Succeed())
		})
	})

	It("cancels the handlers when its ctx ends, waits for them, and returns ctx's error", func() {
		n.run(func(ctx context.Context) {
			cleanedUp := false
			l, server := spawnServe(ctx, func(ctx context.Context, c net.Conn) error {
				defer func() { Pause(ctx, moment); cleanedUp = true }()
				return echo(ctx, c)
			})
			c := dial(ctx, l)
			expectEcho(c)
			server.Cancel()
			Expect(AwaitErr(ctx, server)).To(BeIdenticalTo(context.Canceled))
			Expect(cleanedUp).To(BeTrue())
			Expect(readByte(c)).To(MatchError(io.EOF))
			Expect(l.Close()).To(Succeed(), "the listener stays open")
		})
	})

	errBroken := errors.New("broken")
	DescribeTable("reports a handler once, closes its connection and carries on", func(fail func() error, report OmegaMatcher) {
		Expect(n.reported(func(ctx context.Context, _ *Reports) {
			calls := 0
			l, _ := spawnServe(ctx, func(ctx context.Context, c net.Conn) error {
				calls++
				if calls == 1 {
					return fail()
				}
				return echo(ctx, c)
			}, stream.MaxConns(1))
			Expect(readByte(dial(ctx, l))).To(MatchError(io.EOF))
			expectEcho(dial(ctx, l))
		})).To(ConsistOf(report))
	},
		Entry("if it fails", func() error { return errBroken }, And(MatchError(errBroken), MatchError(ContainSubstring("127.0.0.1:")))),
		Entry("if it panics", func() error { panic("broken") }, MatchError(ContainSubstring("broken"))),
	)

	It("keeps clients past MaxConns waiting until a connection ends", func() {
		n.run(func(ctx context.Context) {
			l, _ := spawnServe(ctx, echo, stream.MaxConns(2))
			first, second, third := dial(ctx, l), dial(ctx, l), dial(ctx, l)
			expectEcho(first)
			expectEcho(second)
			WriteText(third, "x")
			Expect(briefly(ctx, func() error { return readByte(third) })).To(MatchError(context.DeadlineExceeded))
			Expect(first.Close()).To(Succeed())
			ExpectText(third, "x")
		})
	})

	It("lets a peer that stalls, never reads or resets cost only its own connection", func() {
		Expect(n.reported(func(ctx context.Context, reports *Reports) {
			l, _ := spawnServe(ctx, echo)
			dial(ctx, l)
			deaf := dial(ctx, l)
			writer := spawnCall(ctx, func() error { return ErrOf(deaf.Write(zeros)) })
			Pause(ctx, moment)
			expectEcho(dial(ctx, l))
			ExpectText(deaf, "\x00")
			Expect(deaf.Close()).To(Succeed())
			Expect(AwaitErr(ctx, writer)).To(MatchError(net.ErrClosed))
			asyncspec.Eventually(ctx, reports.All).ShouldNot(BeEmpty())
			expectEcho(dial(ctx, l))
		})).To(HaveLen(1))
	})

	It("refuses bad arguments by name", func() {
		n.run(func(ctx context.Context) {
			l := listen(ctx)
			Expect(stream.Serve(ctx, nil, echo)).To(MatchError(ContainSubstring("listener is nil")))
			Expect(stream.Serve(ctx, l, nil)).To(MatchError(ContainSubstring("stream.Serve")))
			Expect(stream.Serve(ctx, l, echo, stream.MaxConns(0))).To(MatchError(ContainSubstring("stream.MaxConns")))
			Expect(stream.Serve(ctx, l, echo, stream.WithTLS(nil))).To(MatchError(ContainSubstring("no certificate")))
			Expect(stream.Serve(context.Background(), l, echo)).To(MatchError(async.ErrNoLoop))
		})
	})

	Describe("WithTLS", func() {
		It("hands the handler a session whose handshake is done", func() {
			n.run(func(ctx context.Context) {
				l, _ := spawnServe(ctx, func(_ context.Context, c net.Conn) error {
					return ErrOf(io.WriteString(c, c.(*stream.TLSConn).ConnectionState().ServerName))
				}, stream.WithTLS(serverConfig()))
				Expect(io.ReadAll(dialTLS(ctx, l))).To(BeEquivalentTo("localhost"))
			})
		})

		It("drops a peer that sends garbage, and is not held up by a silent one", func() {
			Expect(n.reported(func(ctx context.Context, _ *Reports) {
				l, _ := spawnServe(ctx, echo, stream.WithTLS(serverConfig()))
				dial(ctx, l)
				rude := dial(ctx, l)
				WriteText(rude, "GET / HTTP/1.0\r\n\r\n")
				Expect(readByte(rude)).To(HaveOccurred())
				expectEcho(dialTLS(ctx, l))
			})).To(ConsistOf(MatchError(ContainSubstring("TLS handshake"))))
		})
	})
})

var _ = It("Serve bounds a handshake at 10 s, however the peer drips it", func() {
	Expect(network{run: Sim}.reported(func(ctx context.Context, _ *Reports) {
		l, _ := spawnServe(ctx, echo, stream.WithTLS(serverConfig()))
		c := dial(ctx, l)
		began := async.Now(ctx)
		WriteText(c, "\x16\x03\x01\x10\x00") // the header of a long record
		for range 3 {
			Expect(async.Sleep(ctx, 3*time.Second)).To(Succeed())
			WriteText(c, "\x01")
		}
		Expect(readByte(c)).To(MatchError(io.EOF))
		Expect(async.Now(ctx).Sub(began)).To(BeNumerically("~", 10*time.Second, moment))
	})).To(ConsistOf(MatchError(context.DeadlineExceeded)))
})
