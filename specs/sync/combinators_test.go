package sync_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// owners are the combinators that take functions, reduced to their error.
var owners = []struct {
	name string
	run  func(context.Context, ...intFn) error
}{
	{"gather.All", func(ctx context.Context, fns ...intFn) error { return errOf(gather.All(ctx, fns...)) }},
	{"wait.Race", func(ctx context.Context, fns ...intFn) error { return errOf(wait.Race(ctx, fns...)) }},
	{"wait.FirstSuccess", func(ctx context.Context, fns ...intFn) error { return errOf(wait.FirstSuccess(ctx, fns...)) }},
	{"gather.Map", func(ctx context.Context, fns ...intFn) error {
		return errOf(gather.Map(ctx, 8, fns, func(ctx context.Context, fn intFn) (int, error) { return fn(ctx) }))
	}},
}

func errOf[T any](_ T, err error) error { return err }

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

var _ = Describe("An owning combinator", func() {
	for _, owner := range owners {
		Context(owner.name, func() {
			timedOut := func(ctx context.Context, fns ...intFn) error {
				return timeout.Do(ctx, time.Second, func(ctx context.Context) error { return owner.run(ctx, fns...) })
			}

			Always("returns the ctx's error only after every function has returned", func(ctx context.Context) {
				elapsed := stopwatch(ctx)
				Expect(timedOut(ctx, giving(0, forever), giving(0, cleansUp(nil)))).To(MatchError(context.DeadlineExceeded))
				Expect(elapsed()).To(about(2 * time.Second))
			})

			Always("does not bury a clean-up's error under the cancellation", func(ctx context.Context) {
				Expect(timedOut(ctx, giving(0, forever), giving(0, cleansUp(errA)))).To(MatchError(errA))
			})

			Always("fails under an ended ctx", func(ctx context.Context) {
				Expect(owner.run(ended(ctx), after(time.Second, 1))).To(MatchError(context.Canceled))
			})

			It("returns a panic, and reports it once", func() {
				Expect(reportsOf(func(ctx context.Context) {
					Expect(owner.run(ctx, giving(0, explode))).To(MatchError(ContainSubstring("sync_test.explode")))
				})).To(HaveLen(1))
			})

			It("works from a goroutine", func() {
				_, ctx := serving()
				Expect(owner.run(ctx, after(time.Millisecond, 1), after(0, 2))).To(Succeed())
				Expect(owner.run(ctx, giving(0, failsAfter(0, errA)))).To(MatchError(errA))
			})

			It("asks for a loop if ctx has none", func() {
				Expect(owner.run(context.Background(), after(0, 1))).To(And(MatchError(async.ErrNoLoop), explain(owner.name, "Bind")))
			})
		})
	}
})

var _ = Describe("All", func() {
	Always("runs its functions together and gives their values in argument order", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		Expect(gather.All(ctx, after(3*time.Second, 1), after(time.Second, 2), after(0, 3))).To(Equal([]int{1, 2, 3}))
		Expect(elapsed()).To(about(3 * time.Second))
		Expect(gather.All[int](ctx)).To(BeEmpty())
	})

	Always("cancels the rest at a failure, and joins every real error", func(ctx context.Context) {
		values, err := gather.All(ctx, after(0, 1), giving(2, cleansUp(errB)), giving(3, failsAfter(time.Second, errA)))
		Expect(err).To(And(MatchError(errA), MatchError(errB)))
		Expect(values).To(BeEmpty())
	})

	Always("keeps a full set of values when ctx ends as the last one comes", func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		Expect(gather.All(ctx, after(0, 1), func(ctx context.Context) (int, error) {
			pause(ctx, time.Second)
			cancel()
			return 2, nil
		})).To(Equal([]int{1, 2}))
	})
})

var _ = Describe("Map", func() {
	Always("keeps exactly its limit under way, and gives values in the order of the items", func(ctx context.Context) {
		running, most := 0, 0
		Expect(gather.Map(ctx, 3, upTo(7), func(ctx context.Context, i int) (string, error) {
			running++
			most = max(most, running)
			defer func() { running-- }()
			return fmt.Sprint(i), async.Sleep(ctx, time.Duration(7-i)*time.Second)
		})).To(Equal([]string{"0", "1", "2", "3", "4", "5", "6"}))
		Expect(most).To(Equal(3))
	})

	Always("lets the other items pass a slow one", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		Expect(gather.Map(ctx, 2, []time.Duration{5, 1, 1, 1, 1}, func(ctx context.Context, d time.Duration) (int, error) {
			return 0, async.Sleep(ctx, d*time.Second)
		})).To(HaveLen(5))
		Expect(elapsed()).To(about(5 * time.Second))
	})

	Always("starts no item after a failure, even in a task that ignores its ctx", func(ctx context.Context) {
		failed := false
		Expect(gather.Map(ctx, 3, upTo(100), func(ctx context.Context, i int) (int, error) {
			Expect(failed).To(BeFalse())
			pause(ctx, time.Second)
			if i == 4 {
				failed = true
				return 0, errA
			}
			return i, nil
		})).Error().To(MatchError(errA))
	})

	Always("does not pass off a part of the values as success when ctx ends between items", func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		calls := 0
		Expect(gather.Map(ctx, 1, upTo(5), func(_ context.Context, i int) (int, error) {
			calls++
			cancel()
			return i, nil
		})).Error().To(MatchError(context.Canceled))
		Expect(calls).To(Equal(1))
	})

	InOrder("takes no items, and a limit far above their number", func(ctx context.Context) {
		same := func(_ context.Context, i int) (int, error) { return i, nil }
		Expect(gather.Map(ctx, 1, nil, same)).To(BeEmpty())
		Expect(gather.Map(ctx, 1<<30, upTo(2), same)).To(Equal(upTo(2)))
	})

	InOrder("needs no memory for an item but its result", func(ctx context.Context) {
		const n = 100_000
		items, before, grown := upTo(n), liveBytes(), int64(0)
		Expect(gather.Map(ctx, 4, items, func(_ context.Context, i int) (int8, error) {
			if i == n/2 {
				grown = liveBytes() - before
			}
			return 0, nil
		})).To(HaveLen(n))
		Expect(grown).To(BeNumerically("<", 8*n))
	})
})

var _ = Describe("Race", func() {
	Always("gives the first value, after the losers' clean-up", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		Expect(wait.Race(ctx, giving(1, cleansUp(nil)), after(time.Second, 2), after(time.Hour, 3))).To(Equal(2))
		Expect(elapsed()).To(about(2 * time.Second))
	})

	Always("lets a failure win, and drops a loser's value", func(ctx context.Context) {
		stubborn := func(ctx context.Context) (int, error) { pause(ctx, time.Minute); return 1, nil }
		Expect(wait.Race(ctx, stubborn, giving(2, failsAfter(time.Second, errA)))).Error().To(MatchError(errA.Error()))
	})

	InOrder("runs every function, and gives a tie to the first", func(ctx context.Context) {
		ran := 0
		count := func(context.Context) (int, error) { ran++; return ran, nil }
		Expect(wait.Race(ctx, count, count, count)).To(Equal(1))
		Expect(ran).To(Equal(3))
	})

	It("hands each loser's real error or panic to the handler, once", func() {
		Expect(reportsOf(func(ctx context.Context) {
			panics := func(ctx context.Context) error { return errors.Join(forever(ctx), explode(ctx)) }
			Expect(wait.Race(ctx, giving(1, cleansUp(errA)), after(time.Second, 2), giving(3, panics))).To(Equal(2))
		})).To(ConsistOf(MatchError(errA), MatchError(ContainSubstring("boom"))))
	})

	It("loses neither error when two clean-ups fail after an outer cancellation", func() {
		var returned error
		reports := reportsOf(func(ctx context.Context) {
			_, returned = wait.Race(ended(ctx), giving(1, cleansUp(errA)), giving(2, cleansUp(errB)))
		})
		Expect(errors.Join(append(reports, returned)...)).To(And(MatchError(errA), MatchError(errB)))
	})

	Always("leaves running a task that a loser only awaited", func(ctx context.Context) {
		slow := async.Go(ctx, after(time.Minute, 1))
		Expect(wait.Race(ctx, slow.Await, after(time.Second, 2))).To(Equal(2))
		Expect(slow.Await(ctx)).To(Equal(1))
	})
})

var _ = Describe("FirstSuccess", func() {
	Always("drops the failures before and after a success, unreported", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		Expect(wait.FirstSuccess(ctx, giving(1, failsAfter(0, errA)), after(time.Second, 2), giving(3, cleansUp(errB)),
			after(time.Hour, 4))).To(Equal(2))
		Expect(elapsed()).To(about(2 * time.Second))
	})

	Always("joins the failures if none succeeds", func(ctx context.Context) {
		Expect(wait.FirstSuccess(ctx, giving(1, failsAfter(time.Minute, errA)), giving(2, failsAfter(0, errB)),
			giving(3, failsAfter(time.Second, errC)))).Error().To(And(MatchError(errA), MatchError(errB), MatchError(errC)))
	})

	It("still reports a panic when another function succeeds", func() {
		Expect(reportsOf(func(ctx context.Context) {
			Expect(wait.FirstSuccess(ctx, giving(1, explode), after(time.Second, 2))).To(Equal(2))
		})).To(ConsistOf(MatchError(ContainSubstring("boom"))))
	})
})
