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
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var _ = Describe("Rule 10: other goroutines", func() {
	It("start, await and cancel tasks, which still run one at a time", func() {
		r, count := NewRig(), 0
		r.Start()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				defer GinkgoRecover()
				for i := range 200 {
					t := async.Go(r.Ctx, func(ctx context.Context) (int, error) { count++; _ = Forever(ctx); return i, nil })
					t.State()
					t.Cancel()
					Expect(t.Await(background)).To(Equal(i))
				}
			})
		}
		wg.Wait()
		Expect(count).To(Equal(800))
	})

	It("settle a future exactly once between them", InReal(func(ctx context.Context) {
		for range 200 {
			f := async.NewFuture[int](ctx)
			var winners atomic.Int32
			var wg sync.WaitGroup
			for _, settle := range []func() bool{
				func() bool { return f.SetResult(1) == nil }, func() bool { return f.SetError(ErrBoom) == nil }, f.Cancel,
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
				[]future.Result[int]{{Value: 1}, {Err: ErrBoom}, {Err: context.Canceled}}))
			Expect(winners.Load()).To(BeEquivalentTo(1))
		}
	}))

	It("lose no call while the loop starts and stops around them", func() {
		r, got := NewRig(), []int(nil)
		finished := async.NewFuture[int](r.Ctx)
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

	It("never block when they post to a loop that is held up", InReal(func(ctx context.Context) {
		l, ran, all := async.RunningLoop(ctx), 0, async.NewFuture[int](ctx)
		posts := scaled(100_000)
		MustReceive(OnGoroutine(func() *async.Handle {
			for range posts {
				l.CallSoon(func() { ran++ })
			}
			return l.CallSoon(func() { _ = all.SetResult(ran) })
		}))
		Expect(all.Await(ctx)).To(Equal(posts))
	}))

	for name, watch := range watchers {
		It("block alone in "+name+", even with a task's ctx, and obey that ctx", InReal(func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			t, own := parkedTask(ctx)
			cancelled, served := OnGoroutine(func() error { return watch(own, f) }), OnGoroutine(func() error { return watch(ctx, f) })
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			t.Cancel()
			Expect(MustReceive(cancelled)).To(MatchError(context.Canceled))
			Expect(served).NotTo(Receive())
			Expect(f.SetResult(1)).To(Succeed())
			Expect(MustReceive(served)).To(Succeed())
		}))

		It("that are tasks of another loop are suspended in "+name+", whatever the ctx", func() {
			other := NewRig()
			other.Start()
			Real(func(ctx context.Context) {
				for _, given := range []context.Context{ctx, other.Ctx, background} {
					f := async.NewFuture[int](other.Ctx)
					limited, cancel := context.WithTimeout(given, 5*time.Second)
					async.Spawn(ctx, func(context.Context) error { return f.SetResult(1) }) // runs only if main is suspended
					Expect(watch(limited, f)).To(Succeed())
					cancel()
				}
			})
		})
	}

	It("gather handles of several loops", func() {
		a, b := NewRig(), NewSimRig()
		a.Start()
		b.Start()
		Real(func(ctx context.Context) {
			Expect(async.Gather(ctx, taskAfter(a.Ctx, time.Millisecond, 1, nil), taskAfter(b.Ctx, time.Hour, 2, nil), taskAfter(ctx, 0, 3, nil))).
				To(Equal([]int{1, 2, 3}))
		})
		Expect(NewRig().RunUntilComplete(taskAfter(a.Ctx, time.Millisecond, 0, ErrBoom))).To(MatchError(ErrBoom))
	})

	It("sleep and time out on the clock of the loop in their ctx, or else the real one", func() {
		r := NewSimRig()
		r.Start()
		Expect(async.Sleep(r.Ctx, time.Hour)).To(Succeed())
		Expect(timeout.Do(r.Ctx, time.Hour, Forever)).To(MatchError(context.DeadlineExceeded))
		_, pending, err := wait.Within(r.Ctx, time.Hour, wait.AllCompleted, async.NewFuture[int](r.Ctx))
		Expect(pending, err).To(HaveLen(1))
		Expect(elapsed(r.Ctx)).To(Equal(3 * time.Hour))

		for _, ctx := range []context.Context{background, NewRig().Ctx} {
			start := async.Now(ctx)
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			Expect(async.Yield(ctx)).To(Succeed())
			Expect(timeout.Do(ctx, time.Millisecond, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })).
				To(MatchError(context.DeadlineExceeded))
			Expect(time.Since(start)).To(BeNumerically(">=", 2*time.Millisecond))
		}
	})

	It("may not call Rand, whatever ctx they carry", InReal(func(ctx context.Context) {
		offLoop := func() bool {
			return Expect(func() { async.Rand(ctx) }).To(PanicWith(Explain("Rand", async.ErrOffLoop)))
		}
		MustReceive(OnGoroutine(offLoop))
		Expect(async.ToThread(ctx, func(context.Context) (bool, error) { return offLoop(), nil })).To(BeTrue())
		Expect(async.Rand(ctx)).NotTo(BeNil())
	}))
})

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

	It("of the user's own count as off the loop", InReal(func(ctx context.Context) {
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
	}))

	It("leave no identity behind for a new goroutine to inherit", func() {
		r := NewRig()
		for range 50 {
			r.Run(func(ctx context.Context) { Turns(ctx, 1) })
			MustReceive(OnGoroutine(func() bool { return Expect(func() { async.Rand(r.Ctx) }).To(Panic()) }))
		}
	})

	It("can drive a loop of their own", InSim(func(ctx context.Context) {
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
