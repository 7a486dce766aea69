package network_test

import (
	"context"
	"errors"
	"net"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

func dialUDP(ctx context.Context, opts ...stream.DialOption) (*stream.Conn, *stream.PacketConn) {
	GinkgoHelper()
	peer := MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
	return MustKeep(stream.Dial(ctx, "udp", peer.LocalAddr().String(), opts...)), peer
}

func readFromPeer(c net.Conn, size int) string {
	GinkgoHelper()
	buffer := make([]byte, size)
	return string(buffer[:Must(c.Read(buffer))])
}

var _ = onBothNetworks("Dial over UDP", func(n network) {
	BeforeEach(func() { n.needs("udp") })

	It("sends a datagram for each write, even an empty one, from the address that it reports", func() {
		n.run(func(ctx context.Context) {
			c, peer := dialUDP(ctx, stream.LocalAddr(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
			Expect(c.RemoteAddr()).To(Equal(peer.LocalAddr()))
			for _, text := range []string{"one", "", "two"} {
				WriteText(c, text)
			}
			for _, text := range []string{"one", "", "two"} {
				buffer := make([]byte, 64)
				size, from, err := peer.ReadFrom(buffer)
				Expect(string(buffer[:size]), err).To(Equal(text))
				Expect(from.String()).To(Equal(c.LocalAddr().String()))
			}
			Expect(c.CloseWrite()).To(MatchError(errors.ErrUnsupported))
		})
	})

	It("takes a datagram for each read, from its peer alone, and loses none to a timeout", func() {
		n.run(func(ctx context.Context) {
			c, peer := dialUDP(ctx)
			Expect(briefly(ctx, func() error { return readByte(c) })).To(failWith("read", context.DeadlineExceeded))
			Must(MustKeep(stream.ListenPacket(ctx, "udp", anyPort)).WriteTo([]byte("stranger"), c.LocalAddr()))
			for _, text := range []string{"first", "", "too long", "last"} {
				Must(peer.WriteTo([]byte(text), c.LocalAddr()))
			}
			Expect([]string{readFromPeer(c, 64), readFromPeer(c, 64), readFromPeer(c, 3), readFromPeer(c, 64)}).
				To(HaveExactElements("first", "", "too", "last"))
		})
	})

	It("tells of a closed port once, and of a datagram that is too large", func() {
		linuxOnly("other systems have other errors")
		n.run(func(ctx context.Context) {
			c := MustKeep(stream.Dial(ctx, "udp", closedUDPPort(ctx).String()))
			reader := spawnCall(ctx, func() error { return readByte(c) })
			WriteText(c, "anybody?")
			Expect(AwaitErr(ctx, reader)).To(failWith("read", syscall.ECONNREFUSED))
			Expect(briefly(ctx, func() error { return readByte(c) })).To(MatchError(context.DeadlineExceeded))
			Expect(ErrOf(c.Write(zeros[:70_000]))).To(failWith("write", syscall.EMSGSIZE))
			Expect(c.Close()).To(Succeed())
			Expect(readByte(c)).To(MatchError(net.ErrClosed))
		})
	})
})

// closedUDPPort returns an address that refuses datagrams, and that no other process can take meanwhile. It is that of a socket
// which is connected to somebody else.
func closedUDPPort(ctx context.Context) net.Addr {
	GinkgoHelper()
	c, _ := dialUDP(ctx)
	return c.LocalAddr()
}
