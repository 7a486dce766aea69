package asyncspec_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
)

// after starts a task that sleeps for d, and then returns 7 and err.
func after(ctx context.Context, d time.Duration, err error) *async.Task[int] {
	return async.Go(ctx, func(ctx context.Context) (int, error) {
		if err := async.Sleep(ctx, d); err != nil {
			return 0, err
		}
		return 7, err
	}, async.Named("sleeper"))
}

// failureOf returns the message of the one assertion in fn that fails.
func failureOf(fn func()) string {
	GinkgoHelper()
	messages := InterceptGomegaFailures(fn)
	Expect(messages).To(HaveLen(1))
	return messages[0]
}

var _ = DescribeTableSubtree("Settle and Advance", func(goroutines bool) {
	it := func(text string, body func(context.Context)) {
		if goroutines {
			asyncspec.It(text, body, asyncspec.Seeds(40), Offset(1))
		} else {
			It(text, func() { EverySeed(body) }, Offset(1))
		}
	}

	it("wait for every task and job, without moving the clock", func(ctx context.Context) {
		elapsed, sleeper := Stopwatch(ctx), after(ctx, time.Nanosecond, nil)
		busy := async.Go(ctx, func(ctx context.Context) (int, error) {
			Turns(ctx, 500)
			return async.ToThread(ctx, func(context.Context) (int, error) { return 1, nil })
		})
		Expect(asynctest.Settle(ctx)).To(Succeed())
		Expect(busy).To(asyncspec.ResolveTo(1))
		Expect(sleeper).To(asyncspec.BePending())
		Expect(elapsed()).To(BeZero())
	})

	it("fire exactly the timers that are due, also in a chain", func(ctx context.Context) {
		elapsed, ticks := Stopwatch(ctx), 0
		async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, time.Second) == nil {
				Turns(ctx, 3)
				ticks++
			}
			return nil
		})
		Expect(asynctest.Advance(ctx, 3*time.Second-1)).To(Succeed())
		Expect(ticks).To(Equal(2))
		Expect(asynctest.Advance(ctx, 1)).To(Succeed())
		Expect(ticks).To(Equal(3))
		Expect(elapsed()).To(Equal(3 * time.Second))
	})

	it("cover a loop that the run has started, and may be called there", func(ctx context.Context) {
		other := Must(async.Start(ctx))
		sleeper := after(other.Bind(ctx), time.Second, nil)
		Expect(asynctest.Advance(ctx, time.Second)).To(Succeed())
		Expect(sleeper).To(asyncspec.ResolveTo(7))
		sleeper = after(ctx, time.Second, nil)
		Must(async.Call(ctx, other, func(ctx context.Context) (int, error) { return 0, asynctest.Advance(ctx, time.Second) }))
		Expect(sleeper).To(asyncspec.ResolveTo(7))
	})

	it("let two callers go on one after the other", func(ctx context.Context) {
		inside := 0
		settle := func(ctx context.Context) error {
			err := asynctest.Settle(ctx)
			inside++
			Turns(ctx, 3)
			Expect(inside).To(Equal(1))
			inside--
			return err
		}
		ExpectSuccess(ctx, async.Spawn(ctx, settle), async.Spawn(ctx, settle))
	})

	it("obey their ctx", func(ctx context.Context) {
		Expect(asynctest.Settle(Ended(ctx))).To(MatchError(context.Canceled))
		elapsed := Stopwatch(ctx)
		_, err := async.Timeout(ctx, time.Second, func(ctx context.Context) (int, error) { return 0, asynctest.Advance(ctx, time.Hour) })
		Expect(err).To(MatchError(context.DeadlineExceeded))
		Expect(elapsed()).To(Equal(time.Second))
	})
}, Entry("with goroutines", true), Entry("without", false))

var _ = Describe("Advance", func() {
	asyncspec.It("sees a goroutine's sleep end, and may be called from one", func(ctx context.Context) {
		woke := async.NewFuture[int](ctx)
		go func() {
			time.Sleep(time.Second)
			_ = woke.SetResult(1)
		}()
		Must(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, asynctest.Advance(ctx, time.Second) }))
		Expect(woke).To(asyncspec.ResolveTo(1))
	}, asyncspec.Seeds(20))

	asyncspec.It("refuses the real clock, a negative time, and a ctx without a loop", func(ctx context.Context) {
		Expect(asynctest.Settle(ctx)).To(ExplainCure("asynctest.Settle", "simulation"))
		Expect(asynctest.Advance(ctx, -1)).To(ExplainCure("asynctest.Advance", "negative"))
		Expect(asynctest.Advance(context.Background(), 1)).To(MatchError(async.ErrNoLoop))
	}, asyncspec.Real())
})

var _ = Describe("Eventually", func() {
	asyncspec.It("lets the other tasks run, and sees one that ends at the last moment", func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		asyncspec.Eventually(ctx, after(ctx, time.Second, nil)).Should(asyncspec.ResolveTo(7))
		Expect(elapsed()).To(Equal(time.Second))
	})

	asyncspec.It("has Gomega's defaults, and takes others", func(ctx context.Context) {
		probes := 0
		count := func() int { probes++; return probes }
		Expect(failureOf(func() { asyncspec.Eventually(ctx, count).Should(BeZero(), "the %s", "count") })).
			To(HavePrefix("the count\nasyncspec.Eventually timed out after 1s.\nExpected\n    <int>: 101\n"))
		Expect(failureOf(func() { asyncspec.Eventually(ctx, count).Within(time.Hour).ProbeEvery(time.Minute).Should(BeZero()) })).
			To(HavePrefix("asyncspec.Eventually timed out after 1h0m0s.\nExpected\n    <int>: 162\n"))
	})

	DescribeTableSubtree("polls", func(decorator asyncspec.Decorator) {
		asyncspec.It("each kind of function", func(ctx context.Context) {
			sleeper := func() *async.Task[int] { return after(ctx, 25*time.Millisecond, nil) }
			eventually := func(actual any) *asyncspec.Assertion { return asyncspec.Eventually(ctx, actual).Within(time.Minute) }
			eventually(sleeper().IsDone).ShouldNot(BeFalse())
			eventually(sleeper().Result).Should(Equal(7))
			eventually(sleeper().Await).Should(Equal(7))
			eventually(sleeper().Done()).Should(BeClosed())
			t := sleeper()
			eventually(func(g Gomega) { g.Expect(t.Result()).To(Equal(7)) }).Should(Succeed())
			Expect(t.IsDone()).To(BeTrue())
		}, decorator)
	}, Entry("under seeds", asyncspec.Seeds(10)), Entry("on the real loop", asyncspec.Real()))

	DescribeTableSubtree("fails, and says why, for", func(want string, assert func(context.Context)) {
		asyncspec.It("at once", func(ctx context.Context) { Expect(failureOf(func() { assert(ctx) })).To(MatchRegexp(want)) })
	},
		Entry("a task that is done", `(?s)no change is possible, after 30ms.*failed with "boom"`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, after(ctx, 25*time.Millisecond, ErrBoom)).Should(asyncspec.ResolveTo(7))
		}),
		Entry("StopTrying", `stop trying after 0s.\nenough`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, func() bool { StopTrying("enough").Now(); return true }).Should(BeTrue())
		}),
		Entry("an ended ctx", `cut short \(context canceled\) after 0s`, func(ctx context.Context) {
			asyncspec.Eventually(Ended(ctx), 1).Should(Equal(2))
		}),
		Entry("an error beside the value", `returned an error: boom`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, func() (int, error) { return 1, ErrBoom }).Within(0).Should(Equal(1))
		}),
		Entry("an inner assertion", `failed at .*waiting_test.go:\d+ with:\nExpected`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, func(g Gomega) { g.Expect(1).To(BeZero()) }).Within(0).Should(Succeed())
		}),
		Entry("a function that it cannot call", `cannot poll this func\(int\) int; pass`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, func(n int) int { return n }).Should(BeZero())
		}),
		Entry("no interval", `ProbeEvery\(0s\) would let no time pass`, func(ctx context.Context) {
			asyncspec.Eventually(ctx, 1).ProbeEvery(0).Should(Equal(1))
		}))
})

var _ = Describe("Consistently", func() {
	asyncspec.It("polls for 100 ms, and fails at the first probe that does not match", func(ctx context.Context) {
		elapsed, t := Stopwatch(ctx), after(ctx, 125*time.Millisecond, nil)
		asyncspec.Consistently(ctx, t).Should(asyncspec.BePending())
		Expect(elapsed()).To(Equal(100 * time.Millisecond))
		Expect(failureOf(func() { asyncspec.Consistently(ctx, t.IsDone).ShouldNot(BeTrue()) })).
			To(HavePrefix("asyncspec.Consistently failed after 30ms.\n"))
	})
})

var _ = Describe("The matchers", func() {
	asyncspec.It("tell the four states apart, and read the error", func(ctx context.Context) {
		cancelled := after(ctx, time.Hour, nil)
		cancelled.Cancel()
		tasks := []any{after(ctx, time.Hour, nil), after(ctx, 0, nil), after(ctx, 0, fmt.Errorf("a %w", ErrBoom)), cancelled}
		Expect(asynctest.Settle(ctx)).To(Succeed())
		for state, matchers := range [][]OmegaMatcher{
			{asyncspec.BePending()},
			{asyncspec.ResolveTo(7), asyncspec.ResolveTo(BeNumerically(">", 6))},
			{
				asyncspec.FailWith(ErrBoom), asyncspec.FailWith("a boom"), asyncspec.FailWith(HaveOccurred()),
				asyncspec.FailWith(MatchError(ErrBoom)), asyncspec.FailWith(ContainSubstring("boo")),
			},
			{asyncspec.BeCancelled()},
			{asyncspec.ResolveTo(8), asyncspec.ResolveTo(nil), asyncspec.FailWith(errors.ErrUnsupported), asyncspec.FailWith(HavePrefix("b"))},
		} {
			for i, t := range tasks {
				for _, m := range matchers {
					Expect(m.Match(t)).To(Equal(i == state), "task %d, state %d", i, state)
				}
			}
		}
	})

	DescribeTableSubtree("say in two lines what a task waits for and where, or how it ended,", func(decorators []any) {
		asyncspec.It("as Gomega's own do", func(ctx context.Context) {
			waits, fails, returns := after(ctx, time.Hour, nil), after(ctx, 0, ErrBoom), after(ctx, 0, nil)
			Turns(ctx, 3)
			Expect(failureOf(func() { Expect(waits).To(asyncspec.ResolveTo(7)) })).
				To(MatchRegexp(`^Expected task sleeper to resolve to <int>: 7,\nbut it waits in async.Sleep at waiting_test.go:\d+$`))
			Expect(failureOf(func() { Expect(fails).To(asyncspec.BeCancelled()) })).
				To(Equal("Expected task sleeper to be cancelled,\nbut it failed with \"boom\""))
			Expect(failureOf(func() { Expect(returns).To(asyncspec.FailWith(ErrBoom)) })).
				To(Equal("Expected task sleeper to fail with \"boom\",\nbut it resolved to <int>: 7"))
			Expect(failureOf(func() { Expect(async.NewFuture[int](ctx)).NotTo(asyncspec.BePending()) })).
				To(Equal("Expected the future not to be pending,\nbut it is pending"))
			Expect(failureOf(func() { Expect(waits).To(BeNil()) })).
				To(MatchRegexp(`^Expected\n.*task sleeper, which waits in async.Sleep at .*\nto be nil$`))
		}, decorators)
	}, Entry("in a simulation", []any{}), Entry("on the real loop", []any{asyncspec.Real()}))

	DescribeTable("refuse what is no task or future", func(actual any, want string) {
		Expect(ErrOf(asyncspec.BePending().Match(actual))).To(ExplainCure("asyncspec.BePending", want+" is not a task or a future"))
	}, Entry(nil, 7, "a value of type int"), Entry(nil, nil, "nil"), Entry(nil, (*async.Task[int])(nil), "nil"))
})
