package network_test

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

// Neither runs on the simulated network: they are about the system's descriptors and the real back ends' memory.

var _ = It("10,000 connections are open at once, and leave nothing behind", func() {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	if limit.Cur < crowd+100 {
		Skip("the limit on open files is too low")
	}
	goroutines, descriptors := Goroutines(), Descriptors()
	Real(func(ctx context.Context) {
		everybody := lock.NewBarrier(ctx, crowd)
		l, server := spawnServe(ctx, func(ctx context.Context, c net.Conn) error {
			if err := everybody.Wait(ctx); err != nil {
				return err
			}
			return ErrOf(io.CopyN(c, c, 5))
		})
		_, stderr, err := subprocess.Communicate(ctx, child("crowd", l.Addr().String()), nil)
		Expect(err).NotTo(HaveOccurred(), "%s", stderr)
		Expect(l.Close()).To(Succeed())
		Expect(AwaitErr(ctx, server)).To(Succeed())
	})
	Eventually(Goroutines).Should(BeNumerically("<=", goroutines))
	Expect(Descriptors()).To(BeNumerically("<=", descriptors))
})

var _ = DescribeTable("A steady read and write allocate nothing", func(pair func(context.Context) (_, _ duplex), deadlines bool) {
	if BuiltWith("aio_portable") || BuiltWith("race") || SlowIdentity() {
		Skip("the portable back end, the race detector and goroutine identity without assembly all allocate")
	}
	Real(func(ctx context.Context) {
		a, b := pair(ctx)
		async.Spawn(ctx, func(ctx context.Context) error { return echo(ctx, b) })
		message, failures := make([]byte, 128), 0
		Expect(testing.AllocsPerRun(1000, func() {
			if deadlines && a.SetDeadline(async.Now(ctx).Add(time.Hour)) != nil ||
				ErrOf(a.Write(message)) != nil || ErrOf(io.ReadFull(a, message)) != nil {
				failures++
			}
		})).To(BeZero())
		Expect(failures).To(BeZero())
	})
}, Entry("over TCP", tcpPair, false), Entry("over a Unix socket", unixPair, false), Entry("with a moving deadline", tcpPair, true))

var _ = DescribeTable("Echoing a datagram allocates only its sender's address", func(address string) {
	if BuiltWith("aio_portable") || BuiltWith("race") || SlowIdentity() {
		Skip("the portable back end, the race detector and goroutine identity without assembly all allocate")
	}
	Real(func(ctx context.Context) {
		server, err := stream.ListenPacket(ctx, "udp", address)
		if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT) {
			Skip("this machine lacks that loopback address")
		}
		client := MustKeep(stream.Dial(ctx, "udp", server.LocalAddr().String()))
		message := make([]byte, 128)
		var from net.Addr
		copies := 1
		if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
			copies = 2 // Package syscall decodes the address there, into a copy of its own.
		}
		Expect(testing.AllocsPerRun(1000, func() {
			_, _ = client.Write(message)
			_, from, _ = server.ReadFrom(message)
			_, _ = server.WriteTo(message, from)
			_, _ = client.Read(message)
		})).To(BeEquivalentTo(copies))
		Expect(from.String()).To(Equal(client.LocalAddr().String()))
	})
}, Entry("over IPv4", "127.0.0.1:0"), Entry("over IPv6", "[::1]:0"))
