package network_test

import (
	"context"
	"net"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = onBothNetworks("A call that cannot work", func(n network) {
	longPath := func() string { return socketPath() + strings.Repeat("s", 108) }
	datagramsAt := func(ctx context.Context) string {
		return MustKeep(stream.ListenPacket(ctx, "unixgram", socketPath())).LocalAddr().String()
	}
	dialPath := func(ctx context.Context, path string) error { return ErrOf(stream.Dial(ctx, "unix", path)) }
	sendToPath := func(ctx context.Context, size int, path string) error {
		c := MustKeep(stream.ListenPacket(ctx, "unixgram", socketPath()))
		return ErrOf(c.WriteTo(make([]byte, size), &net.UnixAddr{Name: path, Net: "unixgram"}))
	}

	DescribeTable("fails as on Linux", func(want syscall.Errno, call func(context.Context) error) {
		linuxOnly("the error numbers are its own")
		n.run(func(ctx context.Context) { Expect(call(ctx)).To(MatchError(want)) })
	},
		Entry("binding a path that is too long", syscall.EINVAL, func(ctx context.Context) error {
			return ErrOf(stream.Listen(ctx, "unix", longPath()))
		}),
		Entry("dialling one", syscall.EINVAL, func(ctx context.Context) error { return dialPath(ctx, longPath()) }),
		Entry("dialling an abstract name that nobody has", syscall.ECONNREFUSED, func(ctx context.Context) error {
			return dialPath(ctx, "@"+socketPath())
		}),
		Entry("dialling a datagram socket", syscall.EPROTOTYPE, func(ctx context.Context) error {
			return dialPath(ctx, datagramsAt(ctx))
		}),
		Entry("dialling a client", syscall.ECONNREFUSED, func(ctx context.Context) error {
			l, from := MustKeep(stream.Listen(ctx, "unix", socketPath())), &net.UnixAddr{Name: socketPath(), Net: "unix"}
			Expect(MustKeep(stream.Dial(ctx, "unix", l.Addr().String(), stream.LocalAddr(from))).LocalAddr()).To(Equal(from))
			return dialPath(ctx, from.Name)
		}),
		Entry("sending to a listener", syscall.EPROTOTYPE, func(ctx context.Context) error {
			return sendToPath(ctx, 1, MustKeep(stream.Listen(ctx, "unix", socketPath())).Addr().String())
		}),
		Entry("sending to a path that does not exist", syscall.ENOENT, func(ctx context.Context) error {
			return sendToPath(ctx, 1, socketPath())
		}),
		Entry("sending a Unix datagram that is too large", syscall.EMSGSIZE, func(ctx context.Context) error {
			return sendToPath(ctx, 16<<20, datagramsAt(ctx))
		}),
		Entry("sending to port 0", syscall.EINVAL, func(ctx context.Context) error {
			return ErrOf(MustKeep(stream.ListenPacket(ctx, "udp4", anyPort)).WriteTo(nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		}),
		Entry("half-closing a connection that was reset", syscall.ENOTCONN, func(ctx context.Context) error {
			client, server := tcpPair(ctx)
			WriteText(client, "unread")
			Pause(ctx, moment)
			Expect(server.Close()).To(Succeed())
			Expect(readByte(client)).To(MatchError(syscall.ECONNRESET))
			return client.CloseWrite()
		}),
	)
})
