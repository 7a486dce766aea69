//go:build unix

package core_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Watching a descriptor", func() {
	var in, out *os.File

	BeforeEach(func() {
		var err error
		in, out, err = os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(in.Close)
		DeferCleanup(out.Close)
	})

	It("comes between the ready callbacks and the timers, on every turn until it is cancelled", func() {
		r, j := NewRig(), journal{}
		h, err := r.AddReader(in.Fd(), j.callback("reader"))
		Expect(err).NotTo(HaveOccurred())
		Expect(ErrOf(r.AddReader(in.Fd(), explode))).To(Explain("AddReader"))
		Expect(out.WriteString("x")).To(Equal(1))
		r.CallLater(0, j.callback("timer"))
		r.CallSoon(j.callback("ready"))
		Expect(r.RunOnce()).To(Succeed())
		Expect(r.RunOnce()).To(Succeed())
		r.CallSoon(func() { h.Cancel() })
		Expect(r.RunOnce()).To(Succeed())
		Expect(j).To(HaveExactElements("ready", "reader", "timer", "reader"))
	})

	It("is served within two turns beside a Sleep(0) loop and a timer that re-arms itself at 0", func() {
		c := NewTurnCounter()
		Real(func(ctx context.Context) {
			l, readable := async.RunningLoop(ctx), async.NewFuture[int](ctx)
			var rearm func()
			rearm = func() { l.CallLater(0, rearm) }
			rearm()
			h, err := l.AddReader(in.Fd(), func() { _ = readable.SetResult(c.Turns) })
			Expect(err).NotTo(HaveOccurred())
			defer h.Cancel()
			Turns(ctx, 10)
			Expect(out.WriteString("x")).To(Equal(1))
			written := c.Turns
			Turns(ctx, 3)
			Expect(readable.Result()).To(BeNumerically("<=", written+2))
		}, async.WithLoop(c))
	})

	It("neither spins nor wakes early for a short sleep", func() {
		c := NewTurnCounter()
		Real(func(ctx context.Context) {
			Expect(async.RunningLoop(ctx).AddReader(in.Fd(), explode)).NotTo(BeNil())
			for _, d := range []time.Duration{100 * time.Microsecond, 900 * time.Microsecond, 1500 * time.Microsecond} {
				start, before := time.Now(), c.Turns
				Expect(async.Sleep(ctx, d)).To(Succeed())
				Expect(time.Since(start)).To(BeNumerically(">=", d))
				Expect(c.Turns - before).To(BeNumerically("<=", 8))
			}
		}, async.WithLoop(c))
	})

	It("can be started and cancelled by another goroutine while the loop runs", func() {
		r := NewRig()
		r.Start()
		for range 20 {
			writable := async.NewFuture[int](r.Ctx)
			h, err := r.AddWriter(out.Fd(), func() { _ = writable.SetResult(1) })
			Expect(err).NotTo(HaveOccurred())
			MustReceive(writable.Done())
			Expect(h.Cancel()).To(BeTrue())
		}
	})

	It("ends with the loop, which frees its selector", func() {
		before, r := Descriptors(), NewRig()
		h, err := r.AddReader(in.Fd(), explode)
		Expect(err).NotTo(HaveOccurred())
		Expect(r.Close()).To(Succeed())
		Expect(Descriptors()).To(BeNumerically("<=", before))
		Expect(h.Err()).To(MatchError(async.ErrClosed))
		Expect(ErrOf(r.AddReader(in.Fd(), explode))).To(Explain("AddReader", async.ErrClosed))
	})

	It("is refused for a number that is no descriptor", func() {
		r := NewRig()
		Expect(ErrOf(r.AddReader(^uintptr(0), explode))).To(Explain("AddReader"))
		Expect(r.RunOnce()).To(Succeed())
	})
})
