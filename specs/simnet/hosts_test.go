package simnet_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("A host", func() {
	asyncspec.It("is dialled by its name in any case, or by its listener's address, and opens no descriptor", func(ctx context.Context) {
		before := Descriptors()
		a, b := newMachine(ctx, "a"), newMachine(ctx, "DB.example")
		l := b.listen(":0")
		_, port, _ := net.SplitHostPort(l.Addr().String())
		for _, address := range []string{"db.example:" + port, "Db.Example.:" + port, l.Addr().String()} {
			client := Must(a.dial(address))
			server := Must(l.Accept())
			Expect(server.RemoteAddr()).To(Equal(client.LocalAddr()))
			Expect(client.RemoteAddr()).To(Equal(l.Addr()))
		}
		Expect(Descriptors()).To(BeNumerically("<=", before))
	})

	It("has its own ports, loopback and Unix paths", func() {
		path := filepath.Join(GinkgoT().TempDir(), "s")
		Sim(func(ctx context.Context) {
			a, b := newMachine(ctx, "a"), newMachine(ctx, "b")
			a.listen(":80")
			b.listen(":80")
			a.listen("127.0.0.1:81")
			Must(stream.Listen(a.ctx, "unix", path))
			Must(a.dial("localhost:81"))
			Must(stream.Dial(a.ctx, "unix", path))
			Expect(ErrOf(b.dial("localhost:81"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
			Expect(ErrOf(b.dial("a:81"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
			Expect(ErrOf(stream.Dial(b.ctx, "unix", path))).To(MatchError(SocketError(syscall.ENOENT)))
			Expect(ErrOf(stream.Listen(a.ctx, "tcp", "a:80"))).To(MatchError(SocketError(syscall.EADDRINUSE)))
			Expect(ErrOf(stream.Listen(a.ctx, "tcp", "b:82"))).To(MatchError(SocketError(syscall.EADDRNOTAVAIL)))
			Expect(path).NotTo(BeAnExistingFile())
		})
	})

	asyncspec.It("keeps IPv4 and IPv6 apart", func(ctx context.Context) {
		a, b := newMachine(ctx, "a"), newMachine(ctx, "b")
		Must(stream.Listen(b.ctx, "tcp4", ":80"))
		Expect(ErrOf(stream.Dial(a.ctx, "tcp6", "b:80"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
		Must(stream.Listen(b.ctx, "tcp6", ":80"))
		Expect(Must(stream.Dial(a.ctx, "tcp6", "b:80")).LocalAddr().(*net.TCPAddr).IP.To4()).To(BeNil())
	})

	asyncspec.It("reaches named hosts from the default one", func(ctx context.Context) {
		l := newMachine(ctx, "b").listen(":80")
		client := Must(stream.Dial(ctx, "tcp", "b:80"))
		WriteText(Must(l.Accept()), "hello")
		Expect(readSome(client)).To(Equal("hello"))
	})

	asyncspec.It("fails to dial an unknown name, an unknown address or a closed port, as a real one does", func(ctx context.Context) {
		p := newPair(ctx)
		dns, ok := errors.AsType[*net.DNSError](ErrOf(p.a.dial("nobody:80")))
		Expect(ok && dns.IsNotFound).To(BeTrue())
		Expect(ErrOf(p.a.dial("10.9.9.9:80"))).To(MatchError(SocketError(syscall.EHOSTUNREACH)))
		Expect(ErrOf(p.a.dial("b:81"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
	})

	asyncspec.It("spreads clients over the listeners that share a port", func(ctx context.Context) {
		var accepted [2]int
		for i := range accepted {
			l := Must(stream.Listen(ctx, "tcp", ":80", stream.ReusePort()))
			async.Spawn(ctx, func(ctx context.Context) error {
				return stream.Serve(ctx, l, func(context.Context, net.Conn) error { accepted[i]++; return nil })
			})
		}
		for range 100 {
			Must(io.ReadAll(Must(stream.Dial(ctx, "tcp", "127.0.0.1:80"))))
		}
		Expect(accepted).To(HaveEach(BeNumerically(">", 25)))
		Expect(ErrOf(stream.Listen(ctx, "tcp", ":80"))).To(MatchError(SocketError(syscall.EADDRINUSE)))
	})

	asyncspec.It("runs out of ephemeral ports, and uses a freed one again", func(ctx context.Context) {
		a := newMachine(ctx, "a")
		a.listen(":80")
		var last *stream.Listener
		for range 28232 {
			last = a.listen(":0")
		}
		Expect(ErrOf(stream.Listen(a.ctx, "tcp", ":0"))).To(MatchError(SocketError(syscall.EADDRINUSE)))
		Expect(ErrOf(a.dial("a:80"))).To(MatchError(SocketError(syscall.EADDRNOTAVAIL)))
		Expect(last.Close()).To(Succeed())
		Expect(Must(a.dial("a:80")).LocalAddr()).To(Equal(last.Addr()))
	})

	It("gives its tasks the values of NewHost's ctx, but not its end", func() {
		type key struct{}
		Sim(func(ctx context.Context) {
			short, cancel := context.WithCancel(context.WithValue(ctx, key{}, 7))
			h := simnet.NewHost(short, "a")
			cancel()
			t := h.Spawn(func(ctx context.Context) error {
				Expect(ctx.Value(key{})).To(Equal(7))
				return async.Sleep(ctx, ms)
			})
			Must(t.Await(ctx))
			Expect(t.Name()).To(Equal("a"))
		})
	})
})

var _ = Describe("Bad input", func() {
	refusal := func(parts ...string) OmegaMatcher {
		matchers := make([]OmegaMatcher, len(parts))
		for i, part := range parts {
			matchers[i] = ContainSubstring(part)
		}
		return PanicWith(MatchError(And(matchers...)))
	}

	DescribeTable("a name is refused", func(name, why string) {
		Sim(func(ctx context.Context) {
			p := newPair(ctx)
			Expect(func() { simnet.NewHost(ctx, name) }).To(refusal("simnet.NewHost", why))
			Must(p.a.dial("b:80"))
		})
	},
		Entry("if it is taken", "b", `duplicate host name "b"`),
		Entry("if it is taken in another case", "B.", "duplicate host name"),
		Entry("if it is localhost", "localhost", "calls itself"),
		Entry("if it is empty", "", "not a host name"),
		Entry("if it has a port", "c:80", "not a host name"),
		Entry("if it is an address", "10.0.0.2", "not a host name"),
		Entry("if it has a line break", "c\nd", `"c\nd" is not a host name`),
		Entry("if it is too long", strings.Repeat("c", 254), "not a host name"),
	)

	DescribeTable("a link is refused, and the old one stays", func(l simnet.Link, why string) {
		Sim(func(ctx context.Context) {
			p := newPair(ctx)
			l.Down = true
			Expect(func() { p.forth(l) }).To(refusal("simnet.Host.SetLink", why))
			Must(p.a.dial("b:80"))
		})
	},
		Entry("with a loss above 1", simnet.Link{Loss: 1.5}, "Loss 1.5 is outside 0 to 1"),
		Entry("with a negative loss", simnet.Link{Loss: -0.1}, "outside 0 to 1"),
		Entry("with a loss that is no number", simnet.Link{Loss: math.NaN()}, "outside 0 to 1"),
		Entry("with its minimum above its maximum", simnet.Link{MinDelay: 2 * ms, MaxDelay: ms}, "2ms is above MaxDelay 1ms"),
		Entry("with a negative delay", simnet.Link{MinDelay: -ms}, "negative"),
	)

	It("refuses a host that is nil, zero or of another simulation", func() {
		var stale *simnet.Host
		Sim(func(ctx context.Context) { stale = simnet.NewHost(ctx, "a") })
		Sim(func(ctx context.Context) {
			a := simnet.NewHost(ctx, "a")
			Expect(func() { a.SetLink(nil, down) }).To(refusal("not of this simulation"))
			Expect(func() { a.SetLink(stale, down) }).To(refusal("not of this simulation"))
			Expect(new(simnet.Host).Crash).To(refusal("simnet.NewHost"))
		})
	})

	It("refuses a real loop, and a ctx without a loop", func() {
		Real(func(ctx context.Context) {
			Expect(func() { simnet.NewHost(ctx, "a") }).To(refusal("real loop", "asynctest.Run"))
		})
		Expect(func() { simnet.NewHost(context.Background(), "a") }).To(PanicWith(MatchError(async.ErrNoLoop)))
	})

	asyncspec.It("refuses calls from off the loop", func(ctx context.Context) {
		a := simnet.NewHost(ctx, "a")
		for _, call := range []func(){
			func() { simnet.NewHost(ctx, "b") },
			func() { a.Spawn(async.Yield) },
			func() { a.SetLink(a, down) },
			a.Crash,
		} {
			panicked := Must(async.ToGoroutine(ctx, func(context.Context) (v, _ error) {
				defer func() { v, _ = recover().(error) }()
				call()
				return nil, nil
			}))
			Expect(panicked).To(MatchError(async.ErrOffLoop))
		}
	})
})
