package sync_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// owners are the combinators that take functions, reduced to their error.
var owners = []struct {
	name string
	run  func(context.Context, ...intFn) error
}{
	{"gather.All", func(ctx context.Context, fns ...intFn) error { return ErrOf(gather.All(ctx, fns...)) }},
	{"wait.Race", func(ctx context.Context, fns ...intFn) error { return ErrOf(wait.Race(ctx, fns...)) }},
	{"wait.FirstSuccess", func(ctx context.Context, fns ...intFn) error { return ErrOf(wait.FirstSuccess(ctx, fns...)) }},
	{"gather.Map", func(ctx context.Context, fns ...intFn) error {
		return ErrOf(gather.Map(ctx, 8, fns, func(ctx context.Context, fn intFn) (int, error) { return fn(ctx) }))
	}},
}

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

			It("returns the ctx's error only after every function has returned", InEverySeed(func(ctx context.Context) {
				elapsed := Stopwatch(ctx)
				Expect(timedOut(ctx, giving(0, Forever), giving(0, cleansUp(nil)))).To(MatchError(context.DeadlineExceeded))
				Expect(elapsed()).To(BeAbout(2 * time.Second))
			}))

			It("does not bury a clean-up's error under the cancellation", InEverySeed(func(ctx context.Context) {
				Expect(timedOut(ctx, giving(0, Forever), giving(0, cleansUp(errA)))).To(MatchError(errA))
			}))

			It("fails under an ended ctx", InEverySeed(func(ctx context.Context) {
				Expect(owner.run(Ended(ctx), returnsAfter(time.Second, 1))).To(MatchError(context.Canceled))
			}))

			It("returns a panic, and reports it once", func() {
				Expect(ReportsOf(func(ctx context.Context) {
					Expect(owner.run(ctx, giving(0, panicking))).To(MatchError(ContainSubstring("sync_test.panicking")))
				})).To(HaveLen(1))
			})

			It("works from a goroutine", func() {
				_, ctx := NewRunningLoop()
				Expect(owner.run(ctx, returnsAfter(time.Millisecond, 1), returnsAfter(0, 2))).To(Succeed())
				Expect(owner.run(ctx, giving(0, failsAfter(0, errA)))).To(MatchError(errA))
			})

			It("asks for a loop if ctx has none", func() {
				Expect(owner.run(context.Background(), returnsAfter(0, 1))).To(And(MatchError(async.ErrNoLoop), ExplainCure(owner.name, "Bind")))
			})
		})
	}
})

var _ = Describe("All", func() {
	It("runs its functions together and gives their values in argument order", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(gather.All(ctx, returnsAfter(3*time.Second, 1), returnsAfter(time.Second, 2), returnsAfter(0, 3))).To(Equal([]int{1, 2, 3}))
		Expect(elapsed()).To(BeAbout(3 * time.Second))
		Expect(gather.All[int](ctx)).To(BeEmpty())
	}))

	It("cancels the rest at a failure, and joins every real error", InEverySeed(func(ctx context.Context) {
		values, err := gather.All(ctx, returnsAfter(0, 1), giving(2, cleansUp(errB)), giving(3, failsAfter(time.Second, errA)))
		Expect(err).To(And(MatchError(errA), MatchError(errB)))
		Expect(values).To(BeEmpty())
	}))

	It("keeps a full set of values when ctx ends as the last one comes", InEverySeed(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		Expect(gather.All(ctx, returnsAfter(0, 1), func(ctx context.Context) (int, error) {
			Pause(ctx, time.Second)
			cancel()
			return 2, nil
		})).To(Equal([]int{1, 2}))
	}))
})

var _ = Describe("Map", func() {
	It("keeps exactly its limit under way, and gives values in the order of the items", InEverySeed(func(ctx context.Context) {
		running, most := 0, 0
		Expect(gather.Map(ctx, 3, upTo(7), func(ctx context.Context, i int) (string, error) {
			running++
			most = max(most, running)
			defer func() { running-- }()
			return fmt.Sprint(i), async.Sleep(ctx, time.Duration(7-i)*time.Second)
		})).To(Equal([]string{"0", "1", "2", "3", "4", "5", "6"}))
		Expect(most).To(Equal(3))
	}))

	It("lets the other items pass a slow one", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(gather.Map(ctx, 2, []time.Duration{5, 1, 1, 1, 1}, func(ctx context.Context, d time.Duration) (int, error) {
			return 0, async.Sleep(ctx, d*time.Second)
		})).To(HaveLen(5))
		Expect(elapsed()).To(BeAbout(5 * time.Second))
	}))

	It("starts no item after a failure, even in a task that ignores its ctx", InEverySeed(func(ctx context.Context) {
		failed := false
		Expect(gather.Map(ctx, 3, upTo(100), func(ctx context.Context, i int) (int, error) {
			Expect(failed).To(BeFalse())
			Pause(ctx, time.Second)
			if i == 4 {
				failed = true
				return 0, errA
			}
			return i, nil
		})).Error().To(MatchError(errA))
	}))

	It("does not pass off a part of the values as success when ctx ends between items", InEverySeed(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		calls := 0
		Expect(gather.Map(ctx, 1, upTo(5), func(_ context.Context, i int) (int, error) {
			calls++
			cancel()
			return i, nil
		})).Error().To(MatchError(context.Canceled))
		Expect(calls).To(Equal(1))
	}))

	asyncspec.It("takes no items, and a limit far above their number", func(ctx context.Context) {
		same := func(_ context.Context, i int) (int, error) { return i, nil }
		Expect(gather.Map(ctx, 1, nil, same)).To(BeEmpty())
		Expect(gather.Map(ctx, 1<<30, upTo(2), same)).To(Equal(upTo(2)))
	})

	asyncspec.It("needs no memory for an item but its result", func(ctx context.Context) {
		const n = 100_000
		items, before, grown := upTo(n), LiveHeap(), int64(0)
		Expect(gather.Map(ctx, 4, items, func(_ context.Context, i int) (int8, error) {
			if i == n/2 {
				grown = LiveHeap() - before
			}
			return 0, nil
		})).To(HaveLen(n))
		Expect(grown).To(BeNumerically("<", 8*n))
	})
})

var _ = Describe("Race", func() {
	It("gives the first value, after the losers' clean-up", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(wait.Race(ctx, giving(1, cleansUp(nil)), returnsAfter(time.Second, 2), returnsAfter(time.Hour, 3))).To(Equal(2))
		Expect(elapsed()).To(BeAbout(2 * time.Second))
	}))

	It("lets a failure win, and drops a loser's value", InEverySeed(func(ctx context.Context) {
		stubborn := func(ctx context.Context) (int, error) { Pause(ctx, time.Minute); return 1, nil }
		Expect(wait.Race(ctx, stubborn, giving(2, failsAfter(time.Second, errA)))).Error().To(MatchError(errA.Error()))
	}))

	asyncspec.It("runs every function, and gives a tie to the first", func(ctx context.Context) {
		ran := 0
		count := func(context.Context) (int, error) { ran++; return ran, nil }
		Expect(wait.Race(ctx, count, count, count)).To(Equal(1))
		Expect(ran).To(Equal(3))
	})

	It("hands each loser's real error or panic to the handler, once", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			panics := func(ctx context.Context) error { return errors.Join(Forever(ctx), panicking(ctx)) }
			Expect(wait.Race(ctx, giving(1, cleansUp(errA)), returnsAfter(time.Second, 2), giving(3, panics))).To(Equal(2))
		})).To(ConsistOf(MatchError(errA), MatchError(ContainSubstring("boom"))))
	})

	It("loses neither error when two clean-ups fail after an outer cancellation", func() {
		var returned error
		reports := ReportsOf(func(ctx context.Context) {
			_, returned = wait.Race(Ended(ctx), giving(1, cleansUp(errA)), giving(2, cleansUp(errB)))
		})
		Expect(errors.Join(append(reports, returned)...)).To(And(MatchError(errA), MatchError(errB)))
	})

	It("leaves running a task that a loser only awaited", InEverySeed(func(ctx context.Context) {
		slow := async.Go(ctx, returnsAfter(time.Minute, 1))
		Expect(wait.Race(ctx, slow.Await, returnsAfter(time.Second, 2))).To(Equal(2))
		Expect(slow.Await(ctx)).To(Equal(1))
	}))
})

var _ = Describe("FirstSuccess", func() {
	It("drops the failures before and after a success, unreported", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(wait.FirstSuccess(ctx, giving(1, failsAfter(0, errA)), returnsAfter(time.Second, 2), giving(3, cleansUp(errB)),
			returnsAfter(time.Hour, 4))).To(Equal(2))
		Expect(elapsed()).To(BeAbout(2 * time.Second))
	}))

	It("joins the failures if none succeeds", InEverySeed(func(ctx context.Context) {
		Expect(wait.FirstSuccess(ctx, giving(1, failsAfter(time.Minute, errA)), giving(2, failsAfter(0, errB)),
			giving(3, failsAfter(time.Second, errC)))).Error().To(And(MatchError(errA), MatchError(errB), MatchError(errC)))
	}))

	It("still reports a panic when another function succeeds", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			Expect(wait.FirstSuccess(ctx, giving(1, panicking), returnsAfter(time.Second, 2))).To(Equal(2))
		})).To(ConsistOf(MatchError(ContainSubstring("boom"))))
	})
})
