//go:build unix

package network_test

import (
	"context"
	"errors"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("AddReader and AddWriter", func() {
	var loop *async.Loop
	BeforeEach(func() {
		loop = Must(async.NewLoop())
		DeferCleanup(loop.Close)
	})

	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _, _ = r.Close(), w.Close() })
		return r, w
	}
	// watch returns the handle, and a function that counts the calls in three more turns.
	watch := func(add func(uintptr, func()) (*async.Handle, error), file *os.File) (*async.Handle, func() int) {
		calls := 0
		return Must(add(file.Fd(), func() { calls++ })), func() int {
			calls = 0
			for range 3 {
				Expect(loop.RunOnce()).To(Succeed())
			}
			return calls
		}
	}

	It("run on every turn while the descriptor is ready, until they are cancelled", func() {
		r, w := pipe()
		handle, calls := watch(loop.AddReader, r)
		Expect(calls()).To(BeZero())
		WriteText(w, "x")
		Expect(calls()).To(Equal(3))
		ExpectText(r, "x")
		Expect(calls()).To(BeZero())
		WriteText(w, "x")
		Expect(handle.Cancel()).To(BeTrue())
		Expect(calls()).To(BeZero())
	})

	It("take a pipe's end, which is only a hang-up, for readable", func() {
		r, w := pipe()
		_, calls := watch(loop.AddReader, r)
		Expect(w.Close()).To(Succeed())
		Expect(calls()).To(Equal(3))
	})

	It("wake the writer of a full pipe when its reader goes", func() {
		r, w := pipe()
		_, calls := watch(loop.AddWriter, w)
		Expect(calls()).To(Equal(3))
		fd := int(w.Fd())
		Expect(unix.SetNonblock(fd, true)).To(Succeed())
		for ErrOf(unix.Write(fd, zeros[:4096])) == nil {
		}
		Expect(calls()).To(BeZero())
		Expect(r.Close()).To(Succeed())
		Expect(calls()).To(Equal(3))
	})

	It("share a descriptor, one of each, and come and go apart", func() {
		fds := Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
		a, b := os.NewFile(uintptr(fds[0]), "a"), os.NewFile(uintptr(fds[1]), "b")
		DeferCleanup(func() error { return errors.Join(a.Close(), b.Close()) })
		reader, reads := watch(loop.AddReader, a)
		writer, writes := watch(loop.AddWriter, a)
		Expect(loop.AddReader(a.Fd(), func() {})).Error().To(MatchError(ContainSubstring("already has a reader")))
		Expect([]int{reads(), writes()}).To(Equal([]int{0, 3}))
		writer.Cancel()
		WriteText(b, "x")
		Expect([]int{reads(), writes()}).To(Equal([]int{3, 0}))
		reader.Cancel()
		_, reads = watch(loop.AddReader, a)
		Expect(reads()).To(Equal(3))
	})

	It("keep their own descriptors when an earlier one is dropped", func() {
		first, _ := pipe()
		second, _ := pipe()
		third, w := pipe()
		handle, _ := watch(loop.AddReader, first)
		_, secondCalls := watch(loop.AddReader, second)
		last, thirdCalls := watch(loop.AddReader, third)
		handle.Cancel()
		WriteText(w, "x")
		Expect([]int{secondCalls(), thirdCalls()}).To(Equal([]int{0, 3}))
		last.Cancel()
		Expect([]int{secondCalls(), thirdCalls()}).To(Equal([]int{0, 0}))
	})

	It("do not run once cancelled, though the same poll found them ready", func() {
		var handles [2]*async.Handle
		calls := 0
		for i := range handles {
			r, w := pipe()
			WriteText(w, "x")
			handles[i] = Must(loop.AddReader(r.Fd(), func() { calls++; handles[1-i].Cancel() }))
		}
		Expect(loop.RunOnce()).To(Succeed())
		Expect(calls).To(Equal(1))
	})

	DescribeTable("refuse a device that is always ready", func(path string) {
		device := Must(os.OpenFile(path, os.O_RDWR, 0))
		defer device.Close()
		Expect(loop.AddReader(device.Fd(), func() {})).Error().To(MatchError(ContainSubstring("device")))
		Expect(loop.AddWriter(device.Fd(), func() {})).Error().To(MatchError(ContainSubstring("device")))
	}, Entry(nil, "/dev/null"), Entry(nil, "/dev/zero"))

	It("refuse a regular file, a closed descriptor and a simulated loop", func() {
		file := Must(os.CreateTemp(GinkgoT().TempDir(), ""))
		defer file.Close()
		Expect(loop.AddReader(file.Fd(), func() {})).Error().To(MatchError(ContainSubstring("regular file")))
		Expect(loop.AddWriter(1<<30, func() {})).Error().To(MatchError(unix.EBADF))
		Sim(func(ctx context.Context) {
			Expect(async.RunningLoop(ctx).AddReader(file.Fd(), func() {})).Error().To(MatchError(errors.ErrUnsupported))
		})
	})
})
