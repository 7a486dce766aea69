package core_test

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/future"
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var _ = Describe("Rule 10: other goroutines", func() {
	It("start, await and cancel tasks, which still run one at a time", func() {
		r, count := newRig(), 0
		r.serve()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				defer GinkgoRecover()
				for i := range 200 {
					t := async.Go(r.ctx, func(ctx context.Context) (int, error) { count++; _ = parked(ctx); return i, nil })
					t.State()
					t.Cancel()
					Expect(t.Await(background)).To(Equal(i))
				}
			})
		}
		wg.Wait()
		Expect(count).To(Equal(800))
	})

	It("settle a future exactly once between them", inReal(func(ctx context.Context) {
		for range 200 {
			f := async.NewFuture[int](ctx)
			var winners atomic.Int32
			var wg sync.WaitGroup
			for _, settle := range []func() bool{
				func() bool { return f.SetResult(1) == nil }, func() bool { return f.SetError(errBoom) == nil }, f.Cancel,
			} {
				wg.Go(func() {
					if settle() {
						winners.Add(1)
					}
				})
			}
			v, err := f.Await(ctx)
			wg.Wait()
			Expect(future.Result[int]{Value: v, Err: err}).To(BeElementOf(
				[]future.Result[int]{{Value: 1}, {Err: errBoom}, {Err: context.Canceled}}))
			Expect(winners.Load()).To(BeEquivalentTo(1))
		}
	}))

	It("lose no call while the loop starts and stops around them", func() {
		r, got := newRig(), []int(nil)
		finished := async.NewFuture[int](r.ctx)
		go func() {
			for i := range 2000 {
				r.CallSoon(func() { got = append(got, i) })
				r.Stop()
				runtime.Gosched()
			}
			r.CallSoon(func() { _ = finished.SetResult(1) })
		}()
		for !finished.IsDone() {
			Expect(r.RunUntilComplete(finished)).To(Or(Succeed(), MatchError(future.ErrPending)))
		}
		Expect(got).To(HaveLen(2000))
		for i, v := range got {
			Expect(v).To(Equal(i))
		}
	})

	It("never block when they post to a loop that is held up", inReal(func(ctx context.Context) {
		l, ran, all := async.RunningLoop(ctx), 0, async.NewFuture[int](ctx)
		posts := scaled(100_000)
		within(aside(func() *async.Handle {
			for range posts {
				l.CallSoon(func() { ran++ })
			}
			return l.CallSoon(func() { _ = all.SetResult(ran) })
		}))
		Expect(all.Await(ctx)).To(Equal(posts))
	}))

	for name, watch := range watchers {
		It("block alone in "+name+", even with a task's ctx, and obey that ctx", inReal(func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			t, own := parkedTask(ctx)
			cancelled, served := aside(func() error { return watch(own, f) }), aside(func() error { return watch(ctx, f) })
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			t.Cancel()
			Expect(within(cancelled)).To(MatchError(context.Canceled))
			Expect(served).NotTo(Receive())
			Expect(f.SetResult(1)).To(Succeed())
			Expect(within(served)).To(Succeed())
		}))

		It("that are tasks of another loop are suspended in "+name+", whatever the ctx", func() {
			other := newRig()
			other.serve()
			harness.Real(func(ctx context.Context) {
				for _, given := range []context.Context{ctx, other.ctx, background} {
					f := async.NewFuture[int](other.ctx)
					limited, cancel := context.WithTimeout(given, 5*time.Second)
					async.Spawn(ctx, func(context.Context) error { return f.SetResult(1) }) // runs only if main is suspended
					Expect(watch(limited, f)).To(Succeed())
					cancel()
				}
			})
		})
	}

	It("gather handles of several loops", func() {
		a, b := newRig(), newSimRig()
		a.serve()
		b.serve()
		harness.Real(func(ctx context.Context) {
			Expect(async.Gather(ctx, after(a.ctx, time.Millisecond, 1, nil), after(b.ctx, time.Hour, 2, nil), after(ctx, 0, 3, nil))).
				To(Equal([]int{1, 2, 3}))
		})
		Expect(newRig().RunUntilComplete(after(a.ctx, time.Millisecond, 0, errBoom))).To(MatchError(errBoom))
	})

	It("sleep and time out on the clock of the loop in their ctx, or else the real one", func() {
		r := newSimRig()
		r.serve()
		Expect(async.Sleep(r.ctx, time.Hour)).To(Succeed())
		Expect(timeout.Do(r.ctx, time.Hour, parked)).To(MatchError(context.DeadlineExceeded))
		_, pending, err := wait.Within(r.ctx, time.Hour, wait.AllCompleted, async.NewFuture[int](r.ctx))
		Expect(pending, err).To(HaveLen(1))
		Expect(elapsed(r.ctx)).To(Equal(3 * time.Hour))

		for _, ctx := range []context.Context{background, newRig().ctx} {
			start := async.Now(ctx)
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			Expect(async.Yield(ctx)).To(Succeed())
			Expect(timeout.Do(ctx, time.Millisecond, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })).
				To(MatchError(context.DeadlineExceeded))
			Expect(time.Since(start)).To(BeNumerically(">=", 2*time.Millisecond))
		}
	})

	It("may not call Rand, whatever ctx they carry", inReal(func(ctx context.Context) {
		offLoop := func() bool {
			return Expect(func() { async.Rand(ctx) }).To(PanicWith(explain("Rand", async.ErrOffLoop)))
		}
		within(aside(offLoop))
		Expect(async.ToThread(ctx, func(context.Context) (bool, error) { return offLoop(), nil })).To(BeTrue())
		Expect(async.Rand(ctx)).NotTo(BeNil())
	}))
})

var _ = Describe("Coroutines", func() {
	locked := func(fn func() error) error {
		return within(aside(func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			return fn()
		}))
	}
	busy := func(ctx context.Context) error {
		return errOf(async.Gather(ctx, after(ctx, 1, 1, nil), after(ctx, 0, 1, nil), async.Go(ctx, func(ctx context.Context) (int, error) {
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
		r := newRig()
		var t *async.Task[struct{}]
		Expect(locked(func() error { t = async.Spawn(r.ctx, busy); return nil })).To(Succeed())
		Expect(r.RunUntilComplete(t)).To(Succeed())
	})

	It("of a thread-locked driver are refused to every other goroutine", func() {
		r := newRig()
		t := async.Spawn(r.ctx, parked)
		Expect(locked(func() error {
			Expect(r.RunOnce()).To(Succeed())
			Expect(within(aside(r.RunOnce))).To(explain("RunOnce", async.ErrOffLoop))
			Expect(within(aside(r.Close))).To(explain("Close", async.ErrOffLoop))
			Expect(locked(r.RunForever)).To(explain("RunForever", async.ErrOffLoop))
			return r.Close()
		})).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("begun unlocked are refused to a locked driver, which may still close the loop", func() {
		r := newRig()
		t := async.Spawn(r.ctx, parked)
		Expect(r.RunOnce()).To(Succeed())
		Expect(locked(r.RunOnce)).To(explain("RunOnce", async.ErrOffLoop))
		Expect(locked(r.Close)).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("move with the loop from one driver to the next", func() {
		r := newRig()
		t := async.Spawn(r.ctx, func(ctx context.Context) error { turns(ctx, 3); async.Rand(ctx); return nil })
		for range 4 {
			Expect(within(aside(r.RunOnce))).To(Succeed())
		}
		Expect(errOf(t.Result())).To(Succeed())
	})

	It("of the user's own count as off the loop", inReal(func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		next, stop := iter.Pull(func(yield func(error) bool) {
			Expect(func() { async.Rand(ctx) }).To(PanicWith(MatchError(async.ErrOffLoop)))
			_ = yield(f.SetResult(1)) && yield(errOf(f.Await(ctx)))
		})
		defer stop()
		for range 2 {
			err, ok := next()
			Expect(err).NotTo(HaveOccurred())
			Expect(ok).To(BeTrue())
			turns(ctx, 1)
		}
	}))

	It("leave no identity behind for a new goroutine to inherit", func() {
		r := newRig()
		for range 50 {
			r.run(func(ctx context.Context) { turns(ctx, 1) })
			within(aside(func() bool { return Expect(func() { async.Rand(r.ctx) }).To(Panic()) }))
		}
	})

	It("can drive a loop of their own", inSim(func(ctx context.Context) {
		Expect(async.Run(ctx, func(inner context.Context) error {
			Expect(async.RunningLoop(inner)).NotTo(BeIdenticalTo(async.RunningLoop(ctx)))
			return busy(inner)
		})).To(Succeed())
		Expect(busy(ctx)).To(Succeed())
	}))

	It("run in one synctest bubble after another, on the bubble's clock, and leave nothing in it", func() {
		for range 2 {
			var took time.Duration
			var errs [3]error
			var reports harness.Reports
			synctest.Test(suiteT, func(*testing.T) {
				start := time.Now()
				errs[0] = async.Run(background, func(ctx context.Context) error {
					async.Spawn(ctx, fail)
					errs[1] = timeout.Do(ctx, time.Hour, parked)
					runtime.GC()
					std, cancel := context.WithTimeout(ctx, time.Hour)
					defer cancel()
					errs[2] = parked(std)
					_, _, _ = async.Recv(ctx, time.After(time.Hour))
					return busy(ctx)
				}, async.WithErrorHandler(reports.Add))
				took = time.Since(start)
			})
			Expect(errs).To(HaveExactElements(Succeed(), MatchError(context.DeadlineExceeded), MatchError(context.DeadlineExceeded)))
			Expect(took).To(Equal(3*time.Hour + 1))
			Expect(reports.All()).To(HaveExactElements(MatchError(errBoom)))
		}
	})
})
