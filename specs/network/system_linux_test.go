package network_test

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("On the real network", func() {
	asyncspec.It("no read times out whose data came before a slow step passed their deadline", func(ctx context.Context) {
		const count = 400
		l := Must(net.Listen("tcp", anyPort))
		defer l.Close()
		var (
			conns, peers []net.Conn
			readers      []*async.Task[struct{}]
		)
		for range count {
			c := dial(ctx, l)
			peer := MustKeep(l.Accept())
			defer peer.Close()
			conns, peers = append(conns, c), append(peers, peer)
			readers = append(readers, spawnCall(ctx, func() error { return readByte(c) }))
		}
		deadline := time.Now().Add(200 * time.Millisecond)
		for _, c := range conns {
			Expect(c.SetReadDeadline(deadline)).To(Succeed())
		}
		Turns(ctx, 2) // The reads wake, and wait again under the deadline.
		if time.Now().After(deadline) {
			Skip("the machine took too long to set the deadlines")
		}
		for _, peer := range peers {
			WriteText(peer, "x")
		}
		time.Sleep(max(time.Until(deadline), 0) + 5*moment) //aiovet:ignore this is the slow step
		ExpectSuccess(ctx, readers...)
	}, asyncspec.Real())

	asyncspec.It("a client that connects the moment a listener is bound gets package net's options", func(ctx context.Context) {
		probe := listen(ctx)
		address := probe.Addr().(*net.TCPAddr)
		reservePort(ctx, probe)
		Expect(probe.Close()).To(Succeed())
		trying, stop := context.WithCancel(context.Background())
		defer stop()
		for range 100 {
			client := OnGoroutine(func() io.Closer { return connectAtOnce(trying, address.Port) })
			time.Sleep(100 * time.Microsecond) //aiovet:ignore the client is to be trying already
			l := MustKeep(stream.Listen(ctx, "tcp", address.String()))
			c := MustKeep(l.Accept())
			fd := descriptorOf(c)
			Expect(unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY)).To(Equal(1))
			Expect(unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE)).To(Equal(1))
			Expect(unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPCNT)).To(Equal(9))
			Expect(MustReceive(client).Close()).To(Succeed())
			Expect(c.Close()).To(Succeed())
			Expect(l.Close()).To(Succeed())
		}
	}, asyncspec.Real())

	asyncspec.It("connections are plain TCP although GODEBUG asks for Multipath TCP", func(ctx context.Context) {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, unix.IPPROTO_MPTCP)
		if err != nil {
			Skip("this kernel has no Multipath TCP")
		}
		Expect(unix.Close(fd)).To(Succeed())
		GinkgoT().Setenv("GODEBUG", "multipathtcp=1")
		a, b := tcpPair(ctx)
		for _, c := range []net.Conn{a, b} {
			Expect(unix.GetsockoptInt(descriptorOf(c), unix.SOL_SOCKET, unix.SO_PROTOCOL)).To(Equal(unix.IPPROTO_TCP))
		}
	}, asyncspec.Real())

	asyncspec.It("closing a Unix listener leaves the file of one that was renamed over it", func(ctx context.Context) {
		path := socketPath()
		old, fresh := MustKeep(stream.Listen(ctx, "unix", path)), MustKeep(stream.Listen(ctx, "unix", path+"2"))
		Expect(os.Rename(path+"2", path)).To(Succeed())
		Expect(old.Close()).To(Succeed())
		WriteText(MustKeep(stream.Dial(ctx, "unix", path)), "hello")
		ExpectText(MustKeep(fresh.Accept()), "hello")
	}, asyncspec.Real())

	asyncspec.It("closing a Unix listener removes its own file after the process has changed its directory", func(ctx context.Context) {
		own, other := socketPath(), socketPath()
		GinkgoT().Chdir(filepath.Dir(own))
		l := MustKeep(stream.Listen(ctx, "unix", filepath.Base(own)))
		Expect(os.WriteFile(other, nil, 0o600)).To(Succeed())
		GinkgoT().Chdir(filepath.Dir(other))
		Expect(l.Close()).To(Succeed())
		Expect(own).NotTo(BeAnExistingFile())
		Expect(other).To(BeAnExistingFile())
	}, asyncspec.Real())

	asyncspec.It("a datagram to an address with a zone allocates no more than one without", func(ctx context.Context) {
		c, err := stream.ListenPacket(ctx, "udp6", "[::1]:0")
		if err != nil {
			Skip("this machine has no IPv6 loopback")
		} else if BuiltWith("aio_portable") {
			Skip("package net converts the addresses of this back end")
		}
		allocations := func(zone string) float64 {
			to := *c.LocalAddr().(*net.UDPAddr)
			to.Zone = zone
			return testing.AllocsPerRun(100, func() { _, err = c.WriteTo(nil, &to) })
		}
		loopback := Must(net.InterfaceByName("lo"))
		plain := allocations("")
		Expect(allocations(loopback.Name)).To(BeNumerically("<=", plain))
		Expect(err).NotTo(HaveOccurred())
		Expect(allocations(strconv.Itoa(loopback.Index))).To(BeNumerically("<=", plain+2))
	}, asyncspec.Real())
})

// connectAtOnce tries a port of this machine without pause, until it connects or ctx ends, and returns its socket.
func connectAtOnce(ctx context.Context, port int) io.Closer {
	fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	to := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
	for ctx.Err() == nil && unix.Connect(fd, to) != nil {
	}
	return os.NewFile(uintptr(fd), "client")
}
