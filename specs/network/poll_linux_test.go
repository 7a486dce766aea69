//go:build aio_poll && !aio_portable

package network_test

import (
	"context"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("The poll back end", func() {
	It("fails the one call that would pass macOS's limit, and counts only sockets that are waited on", func() {
		const most = 10_239
		var limit unix.Rlimit
		Expect(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)).To(Succeed())
		if limit.Cur < most+100 {
			Skip("the limit on open files is too low")
		}
		Real(func(ctx context.Context) {
			receive := func(c net.PacketConn) error { return ErrOf2(c.ReadFrom(make([]byte, 1))) }
			var (
				conns   []net.PacketConn
				readers []*async.Task[struct{}]
			)
			for range most + 2 {
				conns = append(conns, MustKeep(stream.ListenPacket(ctx, "udp", anyPort)))
			}
			for _, c := range conns[:most] {
				readers = append(readers, async.Spawn(ctx, func(context.Context) error { return receive(c) }))
			}
			Turns(ctx, 2)
			extra, another := conns[most], conns[most+1]
			full := MatchError(ContainSubstring("several loops"))
			Expect(briefly(ctx, func() error { return receive(extra) })).To(full)
			Expect(async.RunningLoop(ctx).AddReader(pipeEnd(), func() {})).Error().To(full)

			By("serving the others, and a call that need not wait")
			Must(extra.WriteTo([]byte("x"), extra.LocalAddr()))
			Expect(receive(extra)).To(Succeed())
			Must(extra.WriteTo([]byte("x"), conns[0].LocalAddr()))
			ExpectSuccess(ctx, readers[0])

			By("freeing the place of a call that has given up")
			Expect(briefly(ctx, func() error { return receive(extra) })).To(MatchError(context.DeadlineExceeded))
			Expect(another.SetDeadline(time.Now().Add(moment))).To(Succeed())
			Expect(receive(another)).To(MatchError(os.ErrDeadlineExceeded))
			Expect(briefly(ctx, func() error { return receive(extra) })).To(MatchError(context.DeadlineExceeded))
			Expect(readers[1:]).To(HaveEach(HaveField("IsDone()", BeFalse())))
		})
	})

	asyncspec.It("refuses an open descriptor that poll does not support", func(ctx context.Context) {
		path := socketPath()
		Expect(unix.Mkfifo(path, 0o600)).To(Succeed())
		fd := Must(unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)) // Linux treats this as macOS does a device.
		defer unix.Close(fd)
		Expect(async.RunningLoop(ctx).AddReader(uintptr(fd), func() {})).Error().To(MatchError(unix.ENOTSUP))
	}, asyncspec.Real())

	asyncspec.It("calls a reader one last time when its descriptor is closed", func(ctx context.Context) {
		fd, calls := Must(unix.Dup(int(pipeEnd()))), 0
		defer Must(async.RunningLoop(ctx).AddReader(uintptr(fd), func() { calls++ })).Cancel()
		Expect(unix.Close(fd)).To(Succeed())
		Turns(ctx, 5)
		Expect(calls).To(Equal(1))
	}, asyncspec.Real())
})

// pipeEnd returns the reading end of an empty pipe, which lasts as long as the spec.
func pipeEnd() uintptr {
	r, w, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(r.Close)
	DeferCleanup(w.Close)
	return r.Fd()
}
