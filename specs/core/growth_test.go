package core_test

import (
	"bytes"
	"context"
	"io"
	"math"
	"runtime"
	"runtime/pprof"
	"runtime/trace"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
)

// countedError counts how often it is formatted.
type countedError struct{ formatted *int }

func (e countedError) Error() string {
	*e.formatted++
	return "counted"
}

// growthOfChain returns what the heap grows by along a chain of tasks, each of which starts the next and returns.
func growthOfChain(ctx context.Context, start func(context.Context, Proc)) int64 {
	const warmUp = 100
	length, before := scaled(20_000), int64(0)
	growth := async.NewFuture[int64](ctx)
	var link func(n int) Proc
	link = func(n int) Proc {
		return func(ctx context.Context) error {
			switch n {
			case warmUp:
				before = LiveHeap()
			case length:
				return growth.SetResult(LiveHeap() - before)
			}
			start(ctx, link(n+1))
			return nil
		}
	}
	start(ctx, link(0))
	return Must(growth.Await(ctx))
}

var _ = Describe("A chain of tasks", func() {
	asyncspec.It("keeps none of its finished tasks under the execution tracer", func(ctx context.Context) {
		Expect(trace.Start(io.Discard)).To(Succeed())
		defer trace.Stop()
		Expect(growthOfChain(ctx, func(ctx context.Context, fn Proc) { async.Spawn(ctx, fn) })).To(BeNumerically("<", slack))
	}, asyncspec.Real())

	asyncspec.It("keeps none of them if each is named", func(ctx context.Context) {
		Expect(growthOfChain(ctx, func(ctx context.Context, fn Proc) { async.Spawn(ctx, fn, task.Named("link")) })).
			To(BeNumerically("<", slack))
	}, asyncspec.Real())
})

var _ = Describe("A future that is dropped unsettled", func() {
	asyncspec.It("leaves nothing behind for a call of Done", func(ctx context.Context) {
		if BuiltWith("aio_plainswitch") {
			Skip("this build has no weak reference to a channel")
		}
		before := LiveHeap()
		for range scaled(20_000) {
			async.NewFuture[int](ctx).Done()
		}
		asyncspec.Eventually(ctx, LiveHeap).Should(BeNumerically("<", before+slack))
	}, asyncspec.Real())

	It("still has its Done channel closed with the loop", func() {
		var done <-chan struct{}
		Real(func(ctx context.Context) {
			done = async.NewFuture[int](ctx).Done()
			runtime.GC()
			runtime.GC()
		})
		Expect(done).To(BeClosed())
	})
})

var _ = Describe("An error that gets read", func() {
	asyncspec.It("is never formatted, however many groups it passes through", func(ctx context.Context) {
		formatted := 0
		var nest func(depth int) Proc
		nest = func(depth int) Proc {
			return func(ctx context.Context) error {
				return task.WithGroup(ctx, func(_ context.Context, g *task.Group) error {
					if depth > 0 {
						g.Spawn(nest(depth - 1))
					}
					return countedError{&formatted}
				})
			}
		}
		err := nest(20)(ctx)
		Expect(formatted).To(BeZero())
		Expect(err).To(MatchError(countedError{&formatted}))
	})
})

var _ = Describe("A task's profile labels", func() {
	labelsInUse := func() string {
		var profile bytes.Buffer
		Expect(pprof.Lookup("goroutine").WriteTo(&profile, 1)).To(Succeed())
		return profile.String()
	}

	asyncspec.It("are those of its ctx, and not those that the last task on its fiber set", func(ctx context.Context) {
		ExpectSuccess(ctx, async.Spawn(ctx, func(ctx context.Context) error {
			pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("left", "behind")))
			return nil
		}), async.Spawn(pprof.WithLabels(ctx, pprof.Labels("own", "label")), func(context.Context) error {
			Expect(labelsInUse()).To(And(ContainSubstring(`"own":"label"`), Not(ContainSubstring(`"left":"behind"`))))
			return nil
		}))
	}, asyncspec.Real())
})

var _ = Describe("A semaphore with the largest count", func() {
	asyncspec.It("still has permits after a Release", func(ctx context.Context) {
		s := lock.NewSemaphore(ctx, math.MaxInt)
		s.Release()
		Expect(s.TryAcquire()).To(BeTrue())
	})
})
