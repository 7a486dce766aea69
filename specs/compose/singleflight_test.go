package compose_test

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/singleflight"
	. "github.com/aio/aio/specs/internal/harness"
)

// caller starts a task that calls Do, and returns once that waits.
func caller(ctx context.Context, g *singleflight.Group[string, int], key string, fn func(context.Context) (int, error)) *async.Task[int] {
	t := async.Go(ctx, func(ctx context.Context) (int, error) { return g.Do(ctx, key, fn) })
	LetOthersRun(ctx)
	return t
}

var _ = Describe("A single-flight group", func() {
	It("shares one call among the callers of a key, and forgets it afterwards", InEverySeed(func(ctx context.Context) {
		g := singleflight.New[string, int](ctx)
		Expect(async.Gather(ctx,
			caller(ctx, g, "a", after(time.Second, 1, nil)), caller(ctx, g, "a", panics), caller(ctx, g, "b", after(time.Second, 2, nil)),
		)).To(Equal([]int{1, 1, 2}))
		Expect(g.Do(ctx, "a", after(0, 3, nil))).To(Equal(3))
	}))

	It("gives every caller the error, and reports a panic once", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			g := singleflight.New[string, int](ctx)
			for _, fn := range []func(context.Context) (int, error){after(time.Second, 0, ErrBoom), func(ctx context.Context) (int, error) {
				Pause(ctx, time.Second)
				return panics(ctx)
			}} {
				first, second := caller(ctx, g, "a", fn), caller(ctx, g, "a", fn)
				Expect([]error{AwaitErr(ctx, first), AwaitErr(ctx, second)}).To(HaveEach(MatchError(ErrBoom)))
			}
		})).To(ConsistOf(BeAssignableToTypeOf(&async.PanicError{})))
	})

	It("goes on for the others when the first caller leaves, with that caller's values", InEverySeed(func(ctx context.Context) {
		g := singleflight.New[string, int](ctx)
		first := caller(withID(ctx, "first"), g, "a", func(ctx context.Context) (int, error) {
			return len(idIn(ctx)), async.Sleep(ctx, time.Minute)
		})
		second := caller(ctx, g, "a", panics)
		first.Cancel()
		Expect(AwaitErr(ctx, first)).To(MatchError(context.Canceled))
		Expect(second.Await(ctx)).To(Equal(len("first")))
	}))

	It("cancels a call that all have left, drops its error, and keeps it apart from the next", InEverySeed(func(ctx context.Context) {
		g := singleflight.New[string, int](ctx)
		cancelled := false
		first := caller(ctx, g, "a", func(ctx context.Context) (int, error) {
			cancelled = Forever(ctx) != nil
			Pause(ctx, time.Second)
			return 0, ErrBoom
		})
		first.Cancel()
		LetOthersRun(ctx)
		Expect([]bool{first.Cancelled(), cancelled}).To(HaveEach(BeTrue()))
		second := caller(ctx, g, "a", after(time.Minute, 2, nil))
		Pause(ctx, 2*time.Second)
		Expect(g.Do(ctx, "a", panics)).To(Equal(2))
		Expect(second.Await(ctx)).To(Equal(2))
	}))

	It("never gives a caller the cancellation of another, whenever they leave", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			g := singleflight.New[int, int](ctx)
			var t tally
			_ = async.WithGroup(ctx, func(_ context.Context, callers *async.Group) error {
				for i := range 6 {
					callers.Spawn(func(ctx context.Context) error {
						Pause(ctx, seconds(ctx, 3))
						_, _ = async.Timeout(ctx, seconds(ctx, 4), func(ctx context.Context) (int, error) {
							v, err := g.Do(ctx, i%2, counting(&t, after(2*time.Second, i%2, nil)))
							if err == nil {
								Expect(v).To(Equal(i % 2))
							} else {
								Expect(err).To(BeIdenticalTo(ctx.Err()))
							}
							return v, err
						})
						return nil
					})
				}
				return nil
			})
			Pause(ctx, time.Minute)
			Expect(t.running).To(BeZero())
		})
	})

	onGoroutines := func(ctx context.Context) {
		g := singleflight.New[int, int](ctx)
		var wg sync.WaitGroup
		var wrong atomic.Int32
		for range 4 {
			wg.Go(func() {
				for key := range 10 {
					if v, err := g.Do(context.Background(), key, after(time.Microsecond, key, nil)); v != key || err != nil {
						wrong.Add(1)
					}
				}
			})
		}
		Expect(async.DoInGoroutine(ctx, func(context.Context) error {
			wg.Wait()
			return nil
		})).To(Succeed())
		Expect(wrong.Load()).To(BeZero())
	}

	asyncspec.It("serves goroutines whose ctx names no loop", onGoroutines, asyncspec.Real())

	It("serves them in a simulation too", func() {
		asynctest.Explore(SuiteT(), 10, func(ctx context.Context) error {
			onGoroutines(ctx)
			return nil
		}, asynctest.Goroutines(SuiteT()), asynctest.MaxDelay(time.Second))
	})

	asyncspec.It("shares nothing under a key that does not equal itself, and survives one that cannot be hashed", func(ctx context.Context) {
		g := singleflight.New[any, int](ctx)
		Expect(func() { _, _ = g.Do(ctx, []int{}, panics) }).To(Panic())
		Expect(g.Do(ctx, math.NaN(), after(0, 1, nil))).To(Equal(1))
	})

	It("names itself in the error of a mistake, and starts nothing under a ctx that has ended", func() {
		const do = "singleflight.Group.Do"
		var g *singleflight.Group[string, int]
		Sim(func(ctx context.Context) {
			g = singleflight.New[string, int](ctx)
			Expect(ErrOf(g.Do(Ended(ctx), "a", panics))).To(MatchError(context.Canceled))
			Expect(ErrOf(g.Do(ctx, "a", nil))).To(Explain(do))
			Expect(ErrOf(g.Do(nil, "a", panics))).To(Explain(do)) //nolint:staticcheck // The mistake is the subject.
			Expect(ErrOf(new(singleflight.Group[string, int]).Do(ctx, "a", panics))).To(Explain(do, async.ErrNoLoop))
			Expect(ErrOf(g.Do(ctx, "a", func(ctx context.Context) (int, error) { return g.Do(ctx, "a", panics) }))).To(Explain(do, async.ErrDeadlock))
		})
		Expect(ErrOf(g.Do(context.Background(), "a", panics))).To(Explain(do, async.ErrClosed))
	})
})
