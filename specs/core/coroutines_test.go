package core_test

import (
	"context"
	"iter"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("Coroutines", func() {
	locked := func(fn func() error) error {
		return MustReceive(OnGoroutine(func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			return fn()
		}))
	}
	busy := func(ctx context.Context) error {
		return ErrOf(async.Gather(ctx, taskAfter(ctx, 1, 1, nil), taskAfter(ctx, 0, 1, nil), async.Go(ctx, func(ctx context.Context) (int, error) {
			return async.ToThread(ctx, one)
		})))
	}

	It("are not shared between loops on locked and unlocked threads", func() {
		for range 3 {
			Expect(async.Run(background, busy)).To(Succeed())
			Expect(locked(func() error { return async.Run(background, busy) })).To(Succeed())
		}
	})

	It("are made by the driver, not by the goroutine that calls Go", func() {
		r := NewRig()
		var t *async.Task[struct{}]
		Expect(locked(func() error { t = async.Spawn(r.Ctx, busy); return nil })).To(Succeed())
		Expect(r.RunUntilComplete(t)).To(Succeed())
	})

	It("of a thread-locked driver are refused to every other goroutine", func() {
		r := NewRig()
		t := async.Spawn(r.Ctx, Forever)
		Expect(locked(func() error {
			Expect(r.RunOnce()).To(Succeed())
			Expect(MustReceive(OnGoroutine(r.RunOnce))).To(Explain("RunOnce", async.ErrOffLoop))
			Expect(MustReceive(OnGoroutine(r.Close))).To(Explain("Close", async.ErrOffLoop))
			Expect(locked(r.RunForever)).To(Explain("RunForever", async.ErrOffLoop))
			return r.Close()
		})).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("begun unlocked are refused to a locked driver, which may still close the loop", func() {
		r := NewRig()
		t := async.Spawn(r.Ctx, Forever)
		Expect(r.RunOnce()).To(Succeed())
		Expect(locked(r.RunOnce)).To(Explain("RunOnce", async.ErrOffLoop))
		Expect(locked(r.Close)).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("move with the loop from one driver to the next", func() {
		r := NewRig()
		t := async.Spawn(r.Ctx, func(ctx context.Context) error { Turns(ctx, 3); async.Rand(ctx); return nil })
		for range 4 {
			Expect(MustReceive(OnGoroutine(r.RunOnce))).To(Succeed())
		}
		Expect(ErrOf(t.Result())).To(Succeed())
	})

	asyncspec.It("of the user's own count as off the loop", func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		next, stop := iter.Pull(func(yield func(error) bool) {
			Expect(func() { async.Rand(ctx) }).To(PanicWith(MatchError(async.ErrOffLoop)))
			_ = yield(f.SetResult(1)) && yield(ErrOf(f.Await(ctx)))
		})
		defer stop()
		for range 2 {
			err, ok := next()
			Expect(err).NotTo(HaveOccurred())
			Expect(ok).To(BeTrue())
			Turns(ctx, 1)
		}
	}, asyncspec.Real())

	It("leave no identity behind for a new goroutine to inherit", func() {
		r := NewRig()
		for range 50 {
			r.Run(func(ctx context.Context) { Turns(ctx, 1) })
			MustReceive(OnGoroutine(func() bool { return Expect(func() { async.Rand(r.Ctx) }).To(Panic()) }))
		}
	})

	asyncspec.It("can drive a loop of their own", func(ctx context.Context) {
		Expect(async.Run(ctx, func(inner context.Context) error {
			Expect(async.RunningLoop(inner)).NotTo(BeIdenticalTo(async.RunningLoop(ctx)))
			return busy(inner)
		})).To(Succeed())
		Expect(busy(ctx)).To(Succeed())
	}, asyncspec.Real())

	It("run in one synctest bubble after another, on the bubble's clock, and leave nothing in it", func() {
		for range 2 {
			var took time.Duration
			var errs [3]error
			var reports Reports
			synctest.Test(SuiteT(), func(*testing.T) {
				start := time.Now()
				errs[0] = async.Run(background, func(ctx context.Context) error {
					async.Spawn(ctx, returnBoom)
					errs[1] = timeout.Do(ctx, time.Hour, Forever)
					runtime.GC()
					std, cancel := context.WithTimeout(ctx, time.Hour)
					defer cancel()
					errs[2] = Forever(std)
					_, _, _ = async.Recv(ctx, time.After(time.Hour))
					return busy(ctx)
				}, async.WithErrorHandler(reports.Add))
				took = time.Since(start)
			})
			Expect(errs).To(HaveExactElements(Succeed(), MatchError(context.DeadlineExceeded), MatchError(context.DeadlineExceeded)))
			Expect(took).To(Equal(3*time.Hour + 1))
			Expect(reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
		}
	})
})
