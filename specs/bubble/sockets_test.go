package bubble_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

func timeOut() types.GomegaMatcher {
	return And(MatchError(os.ErrDeadlineExceeded), MatchError(os.IsTimeout, "os.IsTimeout"))
}

func failForGood() types.GomegaMatcher {
	return MatchError(func(err error) bool {
		e, ok := errors.AsType[*net.OpError](err)
		return ok && !e.Temporary() && !e.Timeout()
	}, "a *net.OpError that is not temporary")
}

var _ = Describe("gonet", func() {
	asyncspec.It("returns package net's own types in production", func(ctx context.Context) {
		l := Must(gonet.Listen(ctx, "tcp", "127.0.0.1:0"))
		defer l.Close()
		c := Must(gonet.NewDialer(ctx).Dial("tcp", l.Addr().String()))
		defer c.Close()
		p := Must(gonet.ListenPacket(ctx, "udp", "127.0.0.1:0"))
		defer p.Close()
		Expect(l).To(BeAssignableToTypeOf(new(net.TCPListener)))
		Expect(c).To(BeAssignableToTypeOf(new(net.TCPConn)))
		Expect(p).To(BeAssignableToTypeOf(new(net.UDPConn)))
	}, asyncspec.Real())

	It("names the option on a simulated loop that lacks it", func() {
		Sim(func(ctx context.Context) {
			Expect(ErrOf(gonet.Listen(ctx, "tcp", ":80"))).To(ExplainCure("gonet.Listen", "asynctest.Goroutines"))
			Expect(ErrOf(gonet.ListenPacket(ctx, "udp", ":80"))).To(ExplainCure("gonet.ListenPacket", "asynctest.Goroutines"))
			Expect(ErrOf(gonet.NewDialer(ctx).Dial("tcp", "localhost:80"))).To(MatchError(errors.ErrUnsupported))
		})
	})

	It("carries net/http between hosts, at the link's delay", InBubbles(func(ctx context.Context) {
		client, server := NewMachine(ctx, "client"), NewMachine(ctx, "server")
		LinkBoth(client, server, simnet.Link{MinDelay: time.Second, MaxDelay: time.Second})
		serveHTTP(server.Ctx, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
		start := time.Now()
		OffLoop(ctx, func() { Expect(get(httpClient(client.Ctx), "http://server/hello")).To(Equal("/hello")) })
		Expect(time.Since(start)).To(BeAbout(4 * time.Second))
	}))

	It("talks to package stream, in both roles", InBubbles(func(ctx context.Context) {
		forTasks, forGoroutines := Must(stream.Listen(ctx, "tcp", ":1")), Must(gonet.Listen(ctx, "unix", "/run/relay"))
		join := Beside(ctx, func() {
			in, out := Must(forGoroutines.Accept()), Must(gonet.NewDialer(ctx).Dial("tcp", "localhost:1"))
			defer out.Close()
			Must(io.Copy(out, in))
		})
		c := Must(stream.Dial(ctx, "unix", "/run/relay"))
		sent := bytes.Repeat([]byte("0123456789"), 100_000)
		Must(c.Write(sent))
		Expect(c.CloseWrite()).To(Succeed())
		Expect(bytes.Equal(Must(io.ReadAll(Must(forTasks.Accept()))), sent)).To(BeTrue())
		join()
	}))

	It("sends what was written before Close or CloseWrite", InBubbles(func(ctx context.Context) {
		p := connect(ctx)
		OffLoop(ctx, func() {
			Must(p.near.Write(make([]byte, 1<<20)))
			Expect(p.near.(interface{ CloseWrite() error }).CloseWrite()).To(Succeed())
			Expect(ErrOf(p.near.Write([]byte("more")))).To(MatchError(SocketError(syscall.EPIPE)))
			Expect(io.Copy(io.Discard, p.far)).To(BeEquivalentTo(1 << 20))
			Must(p.far.Write(make([]byte, 1<<20)))
			Expect(p.far.Close()).To(Succeed())
			Expect(io.Copy(io.Discard, p.near)).To(BeEquivalentTo(1 << 20))
		})
	}))

	It("resets a connection that is closed with bytes unread", InBubbles(func(ctx context.Context) {
		p := connect(ctx)
		OffLoop(ctx, func() {
			Must(p.near.Write([]byte("unread")))
			time.Sleep(time.Second)
			Expect(p.far.Close()).To(Succeed())
			Expect(ErrOf(p.near.Read(make([]byte, 1)))).To(MatchError(SocketError(syscall.ECONNRESET)))
			Expect(ErrOf(p.near.Write([]byte("more")))).To(MatchError(SocketError(syscall.EPIPE)))
		})
	}))

	asyncspec.It("makes a writer wait in the end if its peer never reads", func(ctx context.Context) {
		p := connect(ctx)
		OffLoop(ctx, func() {
			Expect(p.near.SetWriteDeadline(time.Now().Add(time.Minute))).To(Succeed())
			n, err := p.near.Write(make([]byte, 20<<20))
			Expect(err).To(timeOut())
			Expect(p.near.Close()).To(Succeed())
			Expect(io.Copy(io.Discard, p.far)).To(BeEquivalentTo(n))
		})
	})

	It("shows a reader the pieces that a seed cuts", func() {
		sizes := map[int]bool{}
		asynctest.Explore(GinkgoT(), 20, Infallible(func(ctx context.Context) {
			p := connect(ctx)
			OffLoop(ctx, func() {
				Must(p.near.Write(make([]byte, 100)))
				sizes[Must(p.far.Read(make([]byte, 100)))] = true
			})
		}), WithGoroutines())
		Expect(len(sizes)).To(BeNumerically(">", 3))
	})

	asyncspec.It("hands a waiting reader one write at a time, although they arrive together", func(ctx context.Context) {
		p := connect(ctx)
		LinkBoth(p.client, p.server, simnet.Link{MinDelay: time.Second, MaxDelay: time.Second})
		join := Beside(ctx, func() { Expect(p.far.Read(make([]byte, 100))).To(Equal(len("first"))) })
		OffLoop(ctx, func() { WriteText(p.near, "first") })
		OffLoop(ctx, func() { WriteText(p.near, "second") })
		join()
	})

	It("fails a dial as package net does", InBubbles(func(ctx context.Context) {
		d := gonet.NewDialer(ctx)
		OffLoop(ctx, func() {
			Expect(ErrOf(d.Dial("tcp", "localhost:80"))).To(MatchError("dial tcp 127.0.0.1:80: connect: connection refused"))
			Expect(ErrOf(d.Dial("tcp", "nowhere:80"))).To(MatchError("dial tcp: lookup nowhere: no such host"))
			Expect(ErrOf(d.Dial("tcp", "localhost"))).To(MatchError(ContainSubstring("missing port")))
			Expect(ErrOf(d.Dial("tcp", "localhost:99999"))).To(MatchError(ContainSubstring("invalid port")))
			Expect(ErrOf(d.Dial("tcp6", "127.0.0.1:80"))).To(MatchError(ContainSubstring("no suitable address")))
			Expect(ErrOf(d.Dial("sctp", "localhost:80"))).To(MatchError(net.UnknownNetworkError("sctp")))
		})
	}))

	It("gives a dial up with its ctx, and leaves no connection", InBubbles(func(ctx context.Context) {
		p := connect(ctx)
		LinkBoth(p.client, p.server, simnet.Link{Down: true})
		OffLoop(ctx, func() {
			timed, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_, err := gonet.NewDialer(p.client.Ctx).DialContext(timed, "tcp", "server:80")
			Expect(err).To(And(MatchError(context.DeadlineExceeded), MatchError(os.IsTimeout, "os.IsTimeout")))
		})
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		LinkBoth(p.client, p.server, simnet.Link{})
		time.AfterFunc(time.Hour, func() { _ = p.listener.Close() })
		OffLoop(ctx, func() { Expect(ErrOf(p.listener.Accept())).To(MatchError(net.ErrClosed)) })
	}))

	It("frees a listener's address for the next call, on a goroutine and in a task", InBubbles(func(ctx context.Context) {
		relisten := func() {
			for range 3 {
				l := Must(gonet.Listen(ctx, "tcp", ":80"))
				Expect(ErrOf(gonet.Listen(ctx, "tcp", ":80"))).To(MatchError(SocketError(syscall.EADDRINUSE)))
				Expect(l.Close()).To(Succeed())
			}
		}
		OffLoop(ctx, relisten)
		relisten()
	}))

	It("carries datagrams whole", InBubbles(func(ctx context.Context) {
		a, b := Must(gonet.ListenPacket(ctx, "udp", "127.0.0.1:1")), Must(gonet.ListenPacket(ctx, "udp", "127.0.0.1:2"))
		OffLoop(ctx, func() {
			words := []string{"one", "", "three"}
			for _, word := range words {
				Must(a.WriteTo([]byte(word), b.LocalAddr()))
			}
			p := make([]byte, 100)
			for _, word := range words {
				n, from, err := b.ReadFrom(p)
				Expect(string(p[:n]), err).To(Equal(word))
				Expect(from.String()).To(Equal("127.0.0.1:1"))
			}
			Expect(ErrOf(a.WriteTo(make([]byte, 70_000), b.LocalAddr()))).To(MatchError(SocketError(syscall.EMSGSIZE)))
			Expect(b.SetDeadline(time.Now().Add(time.Second))).To(Succeed())
			Expect(ErrOf2(b.ReadFrom(p))).To(timeOut())
		})
	}))

	asyncspec.It("lets time pass for a goroutine that sends datagrams without a pause", func(ctx context.Context) {
		c := Must(gonet.ListenPacket(ctx, "udp", "127.0.0.1:1"))
		Expect(c.SetDeadline(time.Now().Add(1500 * time.Millisecond))).To(Succeed())
		OffLoop(ctx, func() {
			var err error
			for p := make([]byte, 60_000); err == nil; {
				_, err = c.WriteTo(p, c.LocalAddr())
			}
			Expect(err).To(timeOut())
		})
	})

	It("dials UDP, and hears of a port where nobody listens", InBubbles(func(ctx context.Context) {
		server, d := Must(gonet.ListenPacket(ctx, "udp", "127.0.0.1:53")), gonet.NewDialer(ctx)
		OffLoop(ctx, func() {
			c, p := Must(d.Dial("udp", "localhost:53")), make([]byte, 100)
			WriteText(c, "one")
			WriteText(c, "two")
			n, from, err := server.ReadFrom(p)
			Expect(string(p[:n]), err).To(Equal("one"))
			Must(server.WriteTo([]byte("answer"), from))
			ExpectText(c, "answer")
			Expect(server.Close()).To(Succeed())
			time.Sleep(time.Second)
			WriteText(c, "three")
			Expect(ErrOf(c.Read(p))).To(MatchError(syscall.ECONNREFUSED))
		})
	}))

	It("fails a crashed host's sockets and dialers for good, and resets their peers", InBubbles(func(ctx context.Context) {
		p := connect(ctx)
		dialer, packets := gonet.NewDialer(p.server.Ctx), Must(gonet.ListenPacket(p.server.Ctx, "udp", ":53"))
		joins := []func(){
			Beside(ctx, func() { Expect(ErrOf(p.listener.Accept())).To(failForGood()) }),
			Beside(ctx, func() { Expect(ErrOf(p.far.Read(make([]byte, 1)))).To(failForGood()) }),
			Beside(ctx, func() { Expect(ErrOf2(packets.ReadFrom(nil))).To(failForGood()) }),
			Beside(ctx, func() { Expect(ErrOf(p.near.Read(make([]byte, 1)))).To(MatchError(SocketError(syscall.ECONNRESET))) }),
		}
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		p.server.Crash()
		for _, join := range joins {
			join()
		}
		Must(gonet.Listen(p.server.Boot(ctx).Ctx, "tcp", ":80"))
		OffLoop(ctx, func() {
			Expect(ErrOf(p.far.Write([]byte("late")))).To(failForGood())
			Expect(ErrOf(dialer.Dial("tcp", "server:80"))).To(failForGood())
			Expect(ErrOf(gonet.Listen(context.WithoutCancel(p.server.Ctx), "tcp", ":81"))).To(failForGood())
			Must(gonet.NewDialer(p.client.Ctx).Dial("tcp", "server:80"))
		})
	}))

	It("closes its sockets with the loop, and lets a test's clean-up close them again", func() {
		var p pair
		var accepting, reading error
		asynctest.Run(GinkgoT(), Infallible(func(ctx context.Context) {
			p = connect(ctx)
			go func() { accepting = ErrOf(p.listener.Accept()) }()
			go func() { reading = ErrOf(p.near.Read(make([]byte, 1))) }()
		}), WithGoroutines())
		Expect(accepting).To(MatchError(net.ErrClosed))
		Expect(reading).To(MatchError(net.ErrClosed))
		Expect(p.near.Close()).To(Succeed())
		Expect(ErrOf(gonet.NewDialer(p.client.Ctx).Dial("tcp", "server:80"))).To(MatchError(async.ErrClosed))
	})

	It("refuses a call that would block a task", func() {
		report := reportOf(func(ctx context.Context) {
			p := connect(ctx)
			cure := MatchError(ContainSubstring("async.ToGoroutine"))
			Expect(ErrOf(p.near.Read(make([]byte, 1)))).To(cure)
			Expect(ErrOf(p.listener.Accept())).To(cure)
			Expect(ErrOf(gonet.NewDialer(ctx).Dial("tcp", "server:80"))).To(cure)
		})
		Expect(report).To(ContainSubstring("a gonet call would block the loop"))
	})
})
