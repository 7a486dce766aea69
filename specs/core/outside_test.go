package core_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/future"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var _ = Describe("Other goroutines", func() {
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

	asyncspec.It("settle a future exactly once between them", func(ctx context.Context) {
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
	}, asyncspec.Real())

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

	asyncspec.It("never block when they post to a loop that is held up", func(ctx context.Context) {
		l, ran, all := async.RunningLoop(ctx), 0, async.NewFuture[int](ctx)
		posts := scaled(100_000)
		MustReceive(OnGoroutine(func() *async.Handle {
			for range posts {
				l.CallSoon(func() { ran++ })
			}
			return l.CallSoon(func() { _ = all.SetResult(ran) })
		}))
		Expect(all.Await(ctx)).To(Equal(posts))
	}, asyncspec.Real())

	DescribeTable("leave a job that a held loop has not begun when their ctx ends, and its function never runs",
		func(call func(context.Context, func(context.Context) (int, error)) (int, error)) {
			l, ctx := NewRunningLoop()
			release, ran := HoldLoop(ctx), false
			timed, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
			defer cancel()
			Expect(MustReceive(OnGoroutine(func() error {
				return ErrOf(call(timed, func(context.Context) (int, error) {
					ran = true
					return 0, nil
				}))
			}))).To(MatchError(context.DeadlineExceeded))
			release()
			Expect(l.Close()).To(Succeed())
			Expect(ran).To(BeFalse())
		},
		Entry("ToThread", async.ToThread[int]),
		Entry("ToGoroutine", async.ToGoroutine[int]),
	)

	DescribeTable("wait for a held loop to run the functions of a group, cancelled, although their ctx has ended",
		func(call func(context.Context, func(context.Context) (int, error)) (int, error)) {
			_, ctx := NewRunningLoop()
			release := HoldLoop(ctx)
			timed, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
			defer cancel()
			var seen error
			returned := OnGoroutine(func() error {
				return ErrOf(call(timed, func(ctx context.Context) (int, error) {
					seen = ctx.Err()
					return 0, seen
				}))
			})
			<-timed.Done()
			Consistently(returned, 20*time.Millisecond).ShouldNot(Receive())
			release()
			Expect(MustReceive(returned)).To(MatchError(context.DeadlineExceeded))
			Expect(seen).To(MatchError(context.DeadlineExceeded))
		},
		Entry("WithGroup", func(ctx context.Context, fn func(context.Context) (int, error)) (int, error) {
			return 0, async.WithGroup(ctx, func(ctx context.Context, _ *async.Group) error { return ErrOf(fn(ctx)) })
		}),
		Entry("Race", func(ctx context.Context, fn func(context.Context) (int, error)) (int, error) {
			return wait.Race(ctx, fn)
		}),
	)

	for name, watch := range watchers {
		asyncspec.It("block alone in "+name+", even with a task's ctx, and obey that ctx", func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			t, own := parkedTask(ctx)
			cancelled, served := OnGoroutine(func() error { return watch(own, f) }), OnGoroutine(func() error { return watch(ctx, f) })
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			t.Cancel()
			Expect(MustReceive(cancelled)).To(MatchError(context.Canceled))
			Expect(served).NotTo(Receive())
			Expect(f.SetResult(1)).To(Succeed())
			Expect(MustReceive(served)).To(Succeed())
		}, asyncspec.Real())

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

	asyncspec.It("may not call Rand, whatever ctx they carry", func(ctx context.Context) {
		offLoop := func() bool {
			return Expect(func() { async.Rand(ctx) }).To(PanicWith(Explain("Rand", async.ErrOffLoop)))
		}
		MustReceive(OnGoroutine(offLoop))
		Expect(async.ToThread(ctx, func(context.Context) (bool, error) { return offLoop(), nil })).To(BeTrue())
		Expect(async.Rand(ctx)).NotTo(BeNil())
	}, asyncspec.Real())
})
