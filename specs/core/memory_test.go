package core_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// slack is what the heap may grow by for reasons that are not the loop's.
const slack = 96 << 10

// scaled shrinks a count in the builds where each call costs many times as much.
func scaled(n int) int {
	if BuiltWith("race") || BuiltWith("purego") {
		return n / 10
	}
	return n
}

var _ = Describe("Memory", func() {
	It("is not allocated by a yield, or by awaiting a settled future", func() {
		if BuiltWith("race") || SlowIdentity() {
			Skip("this build allocates by itself")
		}
		Real(func(ctx context.Context) {
			for range 100 {
				async.Spawn(ctx, func(ctx context.Context) (err error) {
					for err == nil {
						err = async.Yield(ctx)
					}
					return err
				})
			}
			f := settledFuture(ctx, 1)
			Expect(testing.AllocsPerRun(200, func() { _ = async.Yield(ctx) })).To(BeZero())
			Expect(testing.AllocsPerRun(200, func() { _, _ = f.Await(ctx) })).To(BeZero())
		})
	})

	It("is given back after a burst of tasks and timers", func() {
		burst := func(ctx context.Context, tasks int) {
			for range 4 * tasks {
				async.RunningLoop(ctx).CallLater(time.Second, func() {})
			}
			for range tasks {
				taskAfter(ctx, time.Second, 0, nil)
			}
			Expect(async.Sleep(ctx, time.Minute)).To(Succeed())
		}
		tasks := max(scaled(10_000), 3000)
		Sim(func(ctx context.Context) { burst(ctx, tasks) }) // the runtime keeps a record of each goroutine for good
		Sim(func(ctx context.Context) {
			burst(ctx, 1500) // fills the pools that the loop may keep
			heap, goroutines := LiveHeap(), runtime.NumGoroutine()
			burst(ctx, tasks)
			Expect(LiveHeap() - heap).To(BeNumerically("<", slack))
			Expect(runtime.NumGoroutine()).To(BeNumerically("<", goroutines+10))
		})
	})

	asyncspec.It("is given back for cancelled timers that lie behind a live one", func(ctx context.Context) {
		l := async.RunningLoop(ctx)
		cancelMany := func(n int) {
			handles := make([]*async.Handle, n)
			for i := range handles {
				handles[i] = l.CallLater(time.Hour, func() { handles[i] = nil })
			}
			for _, h := range handles {
				h.Cancel()
			}
		}
		l.CallLater(time.Minute, func() {})
		cancelMany(2000)
		before := LiveHeap()
		cancelMany(scaled(100_000))
		Expect(LiveHeap() - before).To(BeNumerically("<", slack))
	}, asyncspec.Real())

	// steady checks that repeating step leaves nothing behind.
	steady := func(step func()) {
		GinkgoHelper()
		step()
		before := LiveHeap()
		for range 3000 {
			step()
		}
		Expect(LiveHeap() - before).To(BeNumerically("<", slack))
	}

	for name, watch := range watchers {
		It("does not grow when "+name+" times out against one future again and again", func() {
			Sim(func(ctx context.Context) {
				f := async.NewFuture[int](ctx)
				steady(func() { _ = timeout.Do(ctx, 1, func(ctx context.Context) error { return watch(ctx, f) }) })
				Expect(f.SetResult(1)).To(Succeed())
			})
		})
	}

	for _, name := range []string{"Await", "Gather"} {
		It("keeps no future that a goroutine's "+name+" has given up on", func() {
			r, over := NewRig(), Ended(background)
			steady(func() { _ = watchers[name](over, async.NewFuture[int](r.Ctx)) })
		})
	}

	It("does not grow with callbacks that are removed", func() {
		Sim(func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			steady(func() {
				f.OnDone(func(int, error) {})()
				async.NewFuture[int](ctx).OnDone(func(int, error) {})()
			})
			Expect(f.SetResult(1)).To(Succeed())
		})
	})

	It("does not grow with waits under one standard ctx, or under many", func() {
		Sim(func(ctx context.Context) {
			long, cancel := context.WithCancel(ctx)
			defer cancel()
			steady(func() {
				short, cancel := context.WithCancel(ctx)
				defer cancel()
				_, _ = async.Go(short, one).Await(long)
			})
		})
	})

	asyncspec.It("does not grow with errors that are read", func(ctx context.Context) {
		steady(func() { _ = AwaitErr(ctx, async.Spawn(ctx, returnBoom)) })
	}, asyncspec.Real())

	It("does not grow along a chain of tasks that each start the next", func() {
		Sim(func(ctx context.Context) {
			steps := 0
			var link func(context.Context) error
			link = func(ctx context.Context) error {
				steps++
				if ctx.Err() == nil {
					async.Spawn(ctx, link)
				}
				return ctx.Err()
			}
			async.Spawn(ctx, link)
			steady(func() { Turns(ctx, 1) })
			Expect(steps).To(BeNumerically(">=", 2000))
		})
	})
})
