package network_test

import (
	"context"
	"net"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = onBothNetworks("A UDP socket", func(n network) {
	BeforeEach(func() { n.needs("udp") })
	packetSpecs(n, "udp", func() string { return anyPort })

	It("refuses a datagram that is too large, and carries on", func() {
		n.run(func(ctx context.Context) {
			c := MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
			Expect(c.WriteTo(zeros[:70_000], c.LocalAddr())).Error().To(failWith("write", SocketError(syscall.EMSGSIZE)))
			post(c, c, "small")
			expectDatagram(c, c, "small")
		})
	})

	It("does not mind that nobody listens", func() {
		n.run(func(ctx context.Context) {
			c := MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
			Expect(c.WriteTo([]byte("lost"), closedUDPPort(ctx))).To(Equal(4))
			post(c, c, "kept")
			expectDatagram(c, c, "kept")
		})
	})

	It("answers an IPv4 sender from the wildcard", func() {
		n.run(func(ctx context.Context) {
			server, client := MustKeep(stream.ListenPacket(ctx, "udp", ":0")), MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
			Must(client.WriteTo([]byte("?"), Must(net.ResolveUDPAddr("udp", "127.0.0.1:"+portOf(server.LocalAddr())))))
			_, from, err := server.ReadFrom(nil)
			Must(server.WriteTo([]byte("!"), Must(from, err)))
			got := make([]byte, 1)
			_, from, err = client.ReadFrom(got)
			Expect(portOf(Must(from, err))).To(Equal(portOf(server.LocalAddr())))
			Expect(string(got)).To(Equal("!"))
		})
	})
})

var _ = onBothNetworks("A Unix datagram socket", func(n network) {
	BeforeEach(func() { n.needs("unixgram") })
	packetSpecs(n, "unixgram", socketPath)

	DescribeTable("suspends a sender while the receiver is full, and loses nothing", func(size int) {
		linuxOnly("other systems fail the write instead")
		n.run(func(ctx context.Context) {
			a, b := MustKeep(stream.ListenPacket(ctx, "unixgram", socketPath())), MustKeep(stream.ListenPacket(ctx, "unixgram", socketPath()))
			datagram, sent := make([]byte, size), 0
			write := func() error { return ErrOf(a.WriteTo(datagram, b.LocalAddr())) }
			for briefly(ctx, write) == nil {
				sent++
				Expect(sent).To(BeNumerically("<", 10_000))
			}
			sender := spawnCall(ctx, write)
			before := inspect.Counters(async.RunningLoop(ctx)).Turns
			Expect(async.Sleep(ctx, 30*time.Millisecond)).To(Succeed())
			Expect(inspect.Counters(async.RunningLoop(ctx)).Turns-before).To(BeNumerically("<", 100), "the sender spins")
			for range sent + 1 {
				Expect(readDatagram(b)).To(Succeed())
			}
			Expect(AwaitErr(ctx, sender)).To(Succeed())
			Expect(briefly(ctx, func() error { return readDatagram(b) })).To(MatchError(context.DeadlineExceeded))
		})
	}, Entry("by bytes", 16<<10), Entry("by count", 64))
})

var _ = DescribeTable("WriteTo refuses a destination as package net does", func(network, address string, to net.Addr) {
	bindTo := func() string {
		if network == "unixgram" {
			return socketPath()
		}
		return address
	}
	model, err := net.ListenPacket(network, bindTo())
	if err != nil {
		Skip("this machine has no " + network)
	}
	defer model.Close()
	want := ErrOf(model.WriteTo(nil, to)).(*net.OpError).Err //nolint:errorlint // Exactly that.
	Real(func(ctx context.Context) {
		Expect(MustKeep(stream.ListenPacket(ctx, network, bindTo())).WriteTo(nil, to)).Error().To(failWith("write", want))
	})
},
	Entry("of another type", "udp4", anyPort, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}),
	Entry("of another family", "udp4", anyPort, &net.UDPAddr{IP: net.IPv6loopback, Port: 9}),
	Entry("with half an IP", "udp6", "[::1]:0", &net.UDPAddr{IP: net.IP{127, 0}, Port: 9}),
	Entry("with a port out of range", "udp4", anyPort, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1 << 16}),
	Entry("that is a stream's", "unixgram", "", &net.UnixAddr{Name: "s", Net: "unix"}),
)

func post(from, to net.PacketConn, text string) {
	GinkgoHelper()
	Expect(from.WriteTo([]byte(text), to.LocalAddr())).To(Equal(len(text)))
}

func expectDatagram(at, from net.PacketConn, text string) {
	GinkgoHelper()
	got := make([]byte, 100)
	size, sender, err := at.ReadFrom(got)
	Expect(string(got[:size]), err).To(Equal(text))
	Expect(sender).To(BeAssignableToTypeOf(from.LocalAddr()))
	Expect(sender.String()).To(Equal(from.LocalAddr().String()))
}

func readDatagram(c net.PacketConn) error {
	_, _, err := c.ReadFrom(make([]byte, 1))
	return err
}

func packetSpecs(n network, kind string, address func() string) {
	it := func(text string, body func(ctx context.Context, a, b *stream.PacketConn)) {
		It(text, Offset(1), func() {
			n.run(func(ctx context.Context) {
				body(ctx, MustKeep(stream.ListenPacket(ctx, kind, address())), MustKeep(stream.ListenPacket(ctx, kind, address())))
			})
		})
	}

	it("keeps datagrams apart, an empty one too, and names their sender", func(ctx context.Context, a, b *stream.PacketConn) {
		texts := []string{"one", "", "three"}
		for _, text := range texts {
			post(a, b, text)
		}
		Pause(ctx, moment)
		for _, text := range texts {
			expectDatagram(b, a, text)
		}
	})

	it("cuts a datagram to fit, and drops the rest", func(_ context.Context, a, b *stream.PacketConn) {
		post(a, b, "long")
		post(a, b, "next")
		size, _, err := b.ReadFrom(make([]byte, 2))
		Expect(size, err).To(Equal(2))
		expectDatagram(b, a, "next")
	})

	it("loses nothing to a cancelled read, and sends nothing under an ended scope", func(ctx context.Context, a, b *stream.PacketConn) {
		Expect(briefly(ctx, func() error { return readDatagram(b) })).To(failWith("read", context.DeadlineExceeded))
		Expect(inEndedScope(ctx, func(context.Context) error { return ErrOf(a.WriteTo([]byte("no"), b.LocalAddr())) })).
			To(failWith("write", context.Canceled))
		post(a, b, "whole")
		expectDatagram(b, a, "whole")
	})

	it("obeys each of its deadlines", func(ctx context.Context, a, b *stream.PacketConn) {
		Expect(a.SetReadDeadline(async.Now(ctx).Add(moment))).To(Succeed())
		Expect(readDatagram(a)).To(failWith("read", os.ErrDeadlineExceeded))
		post(a, b, "x")
		Expect(a.SetWriteDeadline(async.Now(ctx))).To(Succeed())
		Expect(a.WriteTo(nil, b.LocalAddr())).Error().To(failWith("write", os.ErrDeadlineExceeded))
		Expect(b.SetDeadline(async.Now(ctx))).To(Succeed())
		Expect(readDatagram(b)).To(failWith("read", os.ErrDeadlineExceeded))
	})

	it("wakes a waiting read with net.ErrClosed when it is closed", func(ctx context.Context, a, b *stream.PacketConn) {
		reader := spawnCall(ctx, func() error { return readDatagram(a) })
		Expect(a.Close()).To(Succeed())
		Expect(AwaitErr(ctx, reader)).To(failWith("read", net.ErrClosed))
		Expect(a.WriteTo(nil, b.LocalAddr())).Error().To(failWith("write", net.ErrClosed))
	})

	it("refuses a missing destination, and an address in use", func(ctx context.Context, a, _ *stream.PacketConn) {
		for _, to := range []net.Addr{nil, (*net.UDPAddr)(nil)} {
			Expect(a.WriteTo(nil, to)).Error().To(MatchError(ContainSubstring("missing address")))
		}
		Expect(stream.ListenPacket(ctx, kind, a.LocalAddr().String())).Error().To(failWith("listen", SocketError(syscall.EADDRINUSE)))
	})

	it("works from a plain goroutine", func(ctx context.Context, a, b *stream.PacketConn) {
		inJob(ctx, func() {
			post(a, b, "x")
			expectDatagram(b, a, "x")
		})
	})
}
