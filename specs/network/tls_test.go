package network_test

import (
	"bytes"
	"context"
	"crypto/tls"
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

// tap is a connection that counts what it sends, and whose writes can be held up as by a peer that does not read.
type tap struct {
	net.Conn
	written int
	held    bool
	ctx     context.Context
}

func (t *tap) Write(p []byte) (int, error) {
	for t.held && len(p) > 0 {
		if err := async.Sleep(t.ctx, time.Millisecond); err != nil {
			return 0, err
		}
	}
	n, err := t.Conn.Write(p)
	t.written += n
	return n, err
}

// jam writes to c until its peer's buffers are full, and returns how much it counted.
func jam(ctx context.Context, c net.Conn) (total int) {
	for {
		var written int
		_ = briefly(ctx, func() (err error) { written, err = c.Write(zeros); return err })
		total += written
		if written == 0 && total > 0 {
			return total
		}
	}
}

var _ = onBothNetworks("TLS", func(n network) {
	DescribeTable("settles what the configurations ask for", func(version int) {
		n.run(func(ctx context.Context) {
			server, client := serverConfig(), clientConfig()
			server.NextProtos, server.ClientAuth, server.MaxVersion = []string{"b"}, tls.RequireAnyClientCert, uint16(version)
			client.NextProtos, client.Certificates = []string{"a", "b"}, server.Certificates
			l, _ := spawnServe(ctx, func(ctx context.Context, c net.Conn) error {
				Expect(c.(*stream.TLSConn).ConnectionState().PeerCertificates).To(HaveLen(1))
				return echo(ctx, c)
			}, stream.WithTLS(server))
			client.ClientSessionCache = tls.NewLRUClientSessionCache(1)
			for _, resumed := range []bool{false, true} {
				c := Must(stream.TLSClient(ctx, dial(ctx, l), client))
				Expect(c.ConnectionState()).To(And(HaveField("Version", uint16(version)), HaveField("NegotiatedProtocol", "b"),
					HaveField("HandshakeComplete", true), HaveField("DidResume", resumed)))
				expectEcho(c)
			}
		})
	}, Entry("in 1.2", tls.VersionTLS12), Entry("in 1.3", tls.VersionTLS13))

	It("refuses an untrusted certificate, tells the server why, and closes the connection", func() {
		n.run(func(ctx context.Context) {
			a, b := tcpPair(ctx)
			server := async.Go(ctx, func(ctx context.Context) (*stream.TLSConn, error) { return stream.TLSServer(ctx, b, serverConfig()) })
			cfg := clientConfig()
			cfg.ServerName = "another.test"
			_, unverified := errors.AsType[*tls.CertificateVerificationError](ErrOf(stream.TLSClient(ctx, a, cfg)))
			Expect(unverified).To(BeTrue())
			Expect(AwaitErr(ctx, server)).To(MatchError(ContainSubstring("bad certificate")))
			Expect(a.Close()).To(MatchError(net.ErrClosed))
			Expect(b.Close()).To(MatchError(net.ErrClosed))
		})
	})

	It("gives up a handshake with a silent peer when its ctx ends, and closes the connection", func() {
		n.run(func(ctx context.Context) {
			a, b := tcpPair(ctx)
			short, cancel := context.WithCancel(ctx)
			client := spawnCall(ctx, func() error { return ErrOf(stream.TLSClient(short, a, clientConfig())) })
			ExpectText(b, "\x16")
			cancel()
			Expect(AwaitErr(ctx, client)).To(MatchError(context.Canceled))
			Must(io.ReadAll(b))
		})
	})

	It("refuses bad arguments by name", func() {
		n.run(func(ctx context.Context) {
			a, b := tcpPair(ctx)
			Expect(stream.TLSClient(ctx, nil, clientConfig())).Error().To(MatchError(ContainSubstring("connection is nil")))
			Expect(stream.TLSServer(ctx, b, &tls.Config{})).Error().To(MatchError(ContainSubstring("no certificate")))
			Expect(stream.TLSClient(ctx, a, &tls.Config{Renegotiation: tls.RenegotiateOnceAsClient})).Error().
				To(MatchError(errors.ErrUnsupported))
			Expect(stream.TLSClient(ctx, a, nil)).Error().To(MatchError(ContainSubstring("ServerName")))
		})
	})

	It("runs inside another session", func() {
		n.run(func(ctx context.Context) {
			outerA, outerB := tlsPair(ctx)
			a, b := secure(ctx, outerA, outerB)
			Expect(briefly(ctx, func() error { return readByte(b) })).To(MatchError(context.DeadlineExceeded))
			WriteText(a, "deep")
			Expect(a.Close()).To(Succeed())
			Expect(io.ReadAll(b)).To(BeEquivalentTo("deep"))
		})
	})

	It("survives a read that is cancelled in the middle of a record", func() {
		n.run(func(ctx context.Context) {
			s := newForgedSession(ctx)
			record := s.seal(applicationData, []byte("whole"))
			Must(s.raw.Write(record[:9]))
			Expect(briefly(ctx, func() error { return readByte(s.server) })).To(MatchError(context.DeadlineExceeded))
			Must(s.raw.Write(record[9:]))
			ExpectText(s.server, "whole")
		})
	})

	It("encrypts only a little ahead of a peer that never reads, and delivers it unasked", func() {
		n.run(func(ctx context.Context) {
			rawA, rawB := tcpPair(ctx)
			wire := &tap{Conn: rawA}
			a, b := secure(ctx, wire, rawB)
			counted := jam(ctx, a)
			Expect(counted - wire.written).To(BeNumerically("<", 64<<10))
			Must(io.CopyN(io.Discard, b, int64(counted)))
		})
	})

	Describe("while a task is suspended in Write", func() {
		var s *forgedSession
		var writer *async.Task[struct{}]
		it := func(text string, body func(context.Context)) {
			It(text, Offset(1), func() {
				n.run(func(ctx context.Context) {
					s = newForgedSession(ctx)
					s.wire.held = true
					writer = spawnCall(ctx, func() error { return ErrOf(io.WriteString(s.server, "first")) })
					body(ctx)
				})
			})
		}

		it("fails a read of a bad record without freezing the loop", func(ctx context.Context) {
			record := s.seal(applicationData, []byte("x"))
			record[len(record)-1]++
			Must(s.raw.Write(record))
			Expect(readByte(s.server)).To(MatchError(ContainSubstring("bad record MAC")))
			s.wire.held = false
			Expect(AwaitErr(ctx, writer)).To(Succeed())
			ExpectText(s.client, "first")
			Expect(readByte(s.client)).To(MatchError(ContainSubstring("bad record MAC")))
		})

		it("answers a key update without freezing the loop, and in order", func(ctx context.Context) {
			Must(s.raw.Write(append(s.updateKey(), s.seal(applicationData, []byte("new key"))...)))
			ExpectText(s.server, "new key")
			s.wire.held = false
			Expect(AwaitErr(ctx, writer)).To(Succeed())
			WriteText(s.server, "second")
			ExpectText(s.client, "firstsecond")
		})

		it("stops answering a peer that asks for key updates and reads nothing", func(ctx context.Context) {
			const updates, batch, answer = 3000, 10, 27
			var records bytes.Buffer
			for range updates / batch {
				for range batch {
					records.Write(s.updateKey())
				}
				records.Write(s.seal(applicationData, []byte("x")))
			}
			spawnCall(ctx, func() error { return ErrOf(records.WriteTo(s.raw)) })
			_, _ = io.CopyN(io.Discard, s.server, updates/batch) // crypto/tls may end the session here, or at the next write
			spawnCall(ctx, func() error { return ErrOf(io.Copy(io.Discard, s.raw)) })
			s.wire.held, s.wire.written = false, 0
			Expect(AwaitErr(ctx, writer)).To(Succeed())
			Expect(s.wire.written).To(BeNumerically("<", updates*answer))
			Expect(s.server.Write([]byte("x"))).Error().To(MatchError(ContainSubstring("does not read")))
		})
	})

	It("answers a key update although nobody writes", func() {
		n.run(func(ctx context.Context) {
			s := newForgedSession(ctx)
			before := s.wire.written
			spawnCall(ctx, func() error { return readByte(s.server) })
			Must(s.raw.Write(s.updateKey()))
			asyncspec.Eventually(ctx, func() bool { return s.wire.written > before }).Should(BeTrue())
		})
	})

	It("closes promptly under an ended scope although the peer never reads, and says that bytes were lost", func() {
		n.run(func(ctx context.Context) {
			a, b := tlsPair(ctx)
			counted, began := jam(ctx, a), async.Now(ctx)
			err := inEndedScope(ctx, func(context.Context) error { return a.Close() })
			Expect(async.Now(ctx).Sub(began)).To(BeNumerically("<", 4*time.Second))
			arrived, _ := io.Copy(io.Discard, b)
			Expect(err == nil).To(Equal(arrived == int64(counted)), "Close: %v", err)
		})
	})
})

var _ = Describe("TLS with a peer that does nothing", func() {
	asyncspec.It("ends a handshake after a minute", func(ctx context.Context) {
		a, _ := tcpPair(ctx)
		began := async.Now(ctx)
		Expect(stream.TLSClient(ctx, a, clientConfig())).Error().To(MatchError(context.DeadlineExceeded))
		Expect(async.Now(ctx).Sub(began)).To(Equal(time.Minute))
	})

	asyncspec.It("ends Close after 5 s, or when its scope does", func(ctx context.Context) {
		for limit, within := range map[time.Duration]func(context.Context, func() error) error{
			5 * time.Second: func(_ context.Context, call func() error) error { return call() },
			moment:          briefly,
		} {
			a, _ := tlsPair(ctx)
			jam(ctx, a)
			began := async.Now(ctx)
			Expect(within(ctx, a.Close)).To(MatchError(context.DeadlineExceeded))
			Expect(async.Now(ctx).Sub(began)).To(Equal(limit))
		}
	})
})
