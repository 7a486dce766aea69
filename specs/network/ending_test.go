package network_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = onBothNetworks("A server", func(n network) {
	It("of net/http ends when its task is cancelled", func() {
		n.run(func(ctx context.Context) {
			l, server := listen(ctx), &http.Server{ReadHeaderTimeout: time.Minute}
			// If Serve kept retrying, only this would end it.
			defer time.AfterFunc(5*time.Second, func() { _ = server.Close() }).Stop()
			serving := spawnCall(ctx, func() error { return server.Serve(l) })
			serving.Cancel()
			Expect(AwaitErr(ctx, serving)).To(failWith("accept", context.Canceled))
		})
	})

	It("is not told to retry an accept or a datagram call whose scope has expired", func() {
		n.needs("udp")
		n.run(func(ctx context.Context) {
			l, c := listen(ctx), MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
			final := HaveField("Temporary()", BeFalse())
			Expect(briefly(ctx, func() error { return ErrOf(l.Accept()) })).To(And(final, Satisfy(isTimeout)))
			Expect(briefly(ctx, func() error { return ErrOf2(c.ReadFrom(nil)) })).To(And(final, Satisfy(isTimeout)))
			Expect(inEndedScope(ctx, func(context.Context) error { return ErrOf(c.WriteTo(nil, c.LocalAddr())) })).To(final)
		})
	})

	Describe("at MaxConns", func() {
		full := func(ctx context.Context) (*stream.Listener, *async.Task[struct{}], net.Conn) {
			l, server := spawnServe(ctx, echo, stream.MaxConns(1))
			c := dial(ctx, l)
			expectEcho(c)
			return l, server, c
		}

		It("returns when the listener's deadline passes", func() {
			n.run(func(ctx context.Context) {
				l, server, c := full(ctx)
				Expect(l.SetDeadline(async.Now(ctx).Add(moment))).To(Succeed())
				asyncspec.Eventually(ctx, server.IsDone).Should(BeTrue())
				Expect(AwaitErr(ctx, server)).To(failWith("accept", os.ErrDeadlineExceeded))
				Expect(readByte(c)).To(MatchError(io.EOF))
			})
		})

		It("lets its handlers finish once the listener is closed, whatever the deadline was", func() {
			n.run(func(ctx context.Context) {
				l, server, c := full(ctx)
				Expect(l.SetDeadline(async.Now(ctx).Add(moment))).To(Succeed())
				Expect(l.Close()).To(Succeed())
				Pause(ctx, 2*moment)
				expectEcho(c)
				Expect(c.Close()).To(Succeed())
				Expect(AwaitErr(ctx, server)).To(Succeed())
			})
		})
	})
})

var _ = onBothNetworks("A TLS handshake", func(n network) {
	type key struct{}
	// serverWith does a server's handshake, with a willing client, in which the certificate comes after callback.
	serverWith := func(ctx context.Context, callback func(*tls.ClientHelloInfo) error) error {
		a, b := tcpPair(ctx)
		client := async.Spawn(ctx, func(ctx context.Context) error {
			_, _ = stream.TLSClient(ctx, a, clientConfig())
			return nil
		})
		defer client.Cancel()
		return ErrOf(stream.TLSServer(ctx, b, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return new(certificate()), callback(hello)
		}}))
	}

	It("gives a callback its loop and values", func() {
		n.run(func(ctx context.Context) {
			Expect(serverWith(context.WithValue(ctx, key{}, "value"), func(hello *tls.ClientHelloInfo) error {
				Expect(hello.Context().Value(key{})).To(Equal("value"))
				Expect(async.RunningLoop(hello.Context())).To(BeIdenticalTo(async.RunningLoop(ctx)))
				return async.Sleep(hello.Context(), time.Millisecond)
			})).To(Succeed())
		})
	})

	It("ends a callback's await when its ctx ends", func() {
		n.run(func(ctx context.Context) {
			short, cancel := context.WithCancel(ctx)
			defer cancel()
			var awaited error
			Expect(serverWith(short, func(hello *tls.ClientHelloInfo) error {
				async.RunningLoop(ctx).CallLater(moment, cancel)
				awaited = async.Sleep(hello.Context(), 5*time.Second)
				return awaited
			})).To(MatchError(context.Canceled))
			Expect(awaited).To(MatchError(context.Canceled))
		})
	})

	It("fails if a callback closes the connection", func() {
		n.run(func(ctx context.Context) {
			Expect(serverWith(ctx, func(hello *tls.ClientHelloInfo) error { return hello.Conn.Close() })).To(MatchError(net.ErrClosed))
		})
	})

	It("that times out gives a net.Error, by its ctx or by the connection's deadline", func() {
		n.run(func(ctx context.Context) {
			a, _ := tcpPair(ctx)
			_, byCtx := async.Timeout(ctx, moment, func(ctx context.Context) (*stream.TLSConn, error) {
				return stream.TLSClient(ctx, a, clientConfig())
			})
			b, _ := tcpPair(ctx)
			Expect(b.SetDeadline(async.Now(ctx).Add(moment))).To(Succeed())
			byDeadline := ErrOf(stream.TLSServer(ctx, b, serverConfig()))
			Expect(byCtx).To(MatchError(context.DeadlineExceeded))
			Expect(byDeadline).To(MatchError(os.ErrDeadlineExceeded))
			Expect([]error{byCtx, byDeadline}).To(HaveEach(And(Satisfy(os.IsTimeout), HaveField("Temporary()", BeFalse()))))
		})
	})
})

var _ = onBothNetworks("Closing a TLS connection whose peer is behind", func(n network) {
	It("leaves a Write under way with a count of bytes that all arrive", func() {
		n.run(func(ctx context.Context) {
			a, b := tlsPair(ctx)
			var counted int
			writer := spawnCall(ctx, func() (err error) { counted, err = a.Write(zeros); return err })
			Pause(ctx, 5*moment)
			Expect(a.Close()).To(Succeed())
			Expect(AwaitErr(ctx, writer)).To(MatchError(net.ErrClosed))
			arrived, _ := io.Copy(io.Discard, b)
			Expect(arrived - int64(counted)).To(And(BeNumerically(">=", 0), BeNumerically("<=", 32<<10)))
		})
	})

	DescribeTable("says that an earlier Write's bytes are lost", func(closeIt func(context.Context, net.Conn) error) {
		n.run(func(ctx context.Context) {
			rawA, rawB := tcpPair(ctx)
			wire := &tap{Conn: rawA}
			a, _ := secure(ctx, wire, rawB)
			short, cancel := context.WithCancel(ctx)
			cancel()
			wire.held, wire.ctx = true, short
			counted, err := a.Write([]byte("counted"))
			Expect(err).To(MatchError(context.Canceled))
			Expect(counted).To(Equal(len("counted")))
			Pause(ctx, moment)
			wire.ctx = ctx
			defer func() { wire.held = false }()
			Expect(closeIt(ctx, a)).To(MatchError(ContainSubstring("before all written bytes were sent")))
		})
	},
		Entry("during a later Write", func(ctx context.Context, c net.Conn) error {
			spawnCall(ctx, func() error { _, _ = c.Write([]byte("later")); return nil })
			return c.Close()
		}),
		Entry("in a callback, which cannot wait", func(ctx context.Context, c net.Conn) (err error) {
			async.RunningLoop(ctx).CallSoon(func() { err = c.Close() })
			Pause(ctx, moment)
			return err
		}),
	)
})
