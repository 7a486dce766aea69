package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// yields makes one await that need not suspend, and reports whether the seed made it.
func yields(ctx context.Context) (yielded bool) {
	h := async.RunningLoop(ctx).CallSoon(func() { yielded = true })
	defer h.Cancel()
	_ = lock.NewMutex(ctx).Lock(ctx)
	return yielded
}

// yieldsOf returns how many of n awaits yielded.
func yieldsOf(ctx context.Context, n int) (count int) {
	for range n {
		if yields(ctx) {
			count++
		}
		_ = async.Yield(ctx) // renews the budget, which would force a yield
	}
	return count
}

var _ = Describe("A failure's report", func() {
	DescribeTable("names the one yield that it needs, at the user's line", func(fail Proc) {
		var line string
		t := RecordExplore(200, func(ctx context.Context) error {
			yieldsOf(ctx, 20)
			free, overtaken := lock.NewMutex(ctx), false
			async.RunningLoop(ctx).CallSoon(func() { overtaken = true })
			line = NextLine()
			if err := free.Lock(ctx); err != nil || !overtaken {
				return err
			}
			return fail(ctx)
		})
		Expect(departures(t.Fatal)).To(HaveExactElements("main yielded at " + line))
	},
		Entry("for an error", func(context.Context) error { return ErrBoom }),
		Entry("for an error whose numbers vary", func(ctx context.Context) error {
			n := yieldsOf(ctx, 10)
			return fmt.Errorf("%d at %p after %v", n-1, &n, time.Duration(n)*700*time.Millisecond)
		}),
		Entry("for a panic", func(context.Context) error { panic("boom") }),
		Entry("for a deadlock", waitForUnsetEvent),
	)

	It("tells a yield that the seed made from a wait", func() {
		Expect(RecordExplore(200, checkThenAct(false)).Fatal).To(And(
			MatchRegexp(`withdraw-1  yields before queue.Queue.Put at bugs_test.go:\d+\n`),
			MatchRegexp(`main +waits in task.WithGroup at bugs_test.go:\d+ from bugs_test.go:\d+\n`)))
	})

	It("names a late sleep and a late timeout", func() {
		var line string
		late := func(wait Proc) []string {
			return departures(RecordExplore(200, func(ctx context.Context) error {
				_ = wait(ctx)
				if async.Now(ctx).Nanosecond() > 0 {
					return ErrBoom
				}
				return nil
			}).Fatal)
		}
		Expect(late(func(ctx context.Context) error {
			line = NextLine()
			return async.Sleep(ctx, time.Second)
		})).To(HaveExactElements(MatchRegexp(`^main's sleep at %s from shrinking_test.go:\d+ fired \d+[µm]s late$`, line)))
		Expect(late(func(ctx context.Context) error { return timeout.Do(ctx, time.Second, waitForUnsetEvent) })).
			To(HaveExactElements(HavePrefix("main's timeout at failures_test.go:")))
	})

	It("lists each task of a deadlock, with what it waits for and where", func() {
		t := RecordExplore(200, lockOrder(false))
		for _, name := range []string{"a-to-b", "b-to-a"} {
			Expect(t.Fatal).To(MatchRegexp(`\n +%s waits in lock.Mutex.Lock at bugs_test.go:\d+\n`, name))
		}
	})

	It("is the same when its seed is replayed", func() {
		first := RecordExplore(200, lockOrder(false))
		setSeed(seedOf(first.Fatal))
		Expect(RecordExplore(200, lockOrder(false)).Fatal).To(Equal(first.Fatal))
	})

	It("shrinks hundreds of departures, or thousands under -full, to the three that matter", func() {
		noise, digits := 300, 3
		if *full {
			noise, digits = 12000, 5
		}
		t := RecordExplore(200, func(ctx context.Context) error {
			for range 3 {
				if !yields(ctx) {
					return nil
				}
				for range noise {
					_ = async.Yield(ctx)
				}
			}
			return ErrBoom
		})
		Expect(t.Fatal).To(MatchRegexp(`that it needs \(3 of the seed's \d{%d}\)`, digits))
	})

	It("goes back to a departure that dropping another has made needless", func() {
		failsOn := func(patterns ...string) Proc {
			return func(ctx context.Context) error {
				which := []bool{yields(ctx), yields(ctx), yields(ctx), yields(ctx)}
				if slices.Contains(patterns, fmt.Sprint(which)) {
					return ErrBoom
				}
				return nil
			}
		}
		const all = "[true true true true]"
		setSeed(seedOf(RecordExplore(200, failsOn(all)).Fatal))
		t := RecordExplore(1, failsOn(all, "[false true true true]", "[false true false true]", "[false false false true]"))
		Expect(departures(t.Fatal)).To(HaveLen(1))
	})

	It("does not shrink into another failure", func() {
		program := func(otherwise error) Proc {
			return func(ctx context.Context) error {
				if n := yieldsOf(ctx, 20); n >= 2 {
					return ErrBoom
				}
				return otherwise
			}
		}
		setSeed(seedOf(RecordExplore(200, program(nil)).Fatal))
		t := RecordExplore(1, program(errors.New("another")))
		Expect(t.Fatal).To(ContainSubstring("boom"))
		Expect(departures(t.Fatal)).To(HaveLen(2))
	})

	DescribeTable("does not shrink into a failure that differs only in", func(fail func(ctx context.Context, which int) error) {
		program := func(alsoTheOther bool) Proc {
			return func(ctx context.Context) error {
				switch n := yieldsOf(ctx, 20); {
				case n >= 2:
					return fail(ctx, 1)
				case alsoTheOther:
					return fail(ctx, 2)
				}
				return nil
			}
		}
		setSeed(seedOf(RecordExplore(200, program(false)).Fatal))
		Expect(RecordExplore(1, program(true)).Fatal).To(ContainSubstring("that it needs (2 of"))
	},
		Entry("a number", func(_ context.Context, which int) error { return fmt.Errorf("check %d failed", which) }),
		Entry("a number, beside an amount that varies", func(ctx context.Context, which int) error {
			return fmt.Errorf("check %d failed after %d yields", which, yieldsOf(ctx, 40))
		}),
		Entry("the line of its panic", func(_ context.Context, which int) error {
			if which == 1 {
				panic("boom")
			}
			panic("boom")
		}),
	)

	It("says what the failure reads once shrinking has changed an amount in it", func() {
		failsFrom := func(least int) Proc {
			return func(ctx context.Context) error {
				if n := yieldsOf(ctx, 40); n >= least {
					return fmt.Errorf("it yielded %d times", n)
				}
				return nil
			}
		}
		setSeed(seedOf(RecordExplore(200, failsFrom(10)).Fatal))
		t := RecordExplore(1, failsFrom(1))
		Expect(t.Fatal).To(ContainSubstring("the failure reads:\n  it yielded 1 times\n"))
	})

	It("lists the departures that hold up one task as one line", func() {
		t := RecordExplore(200, func(ctx context.Context) error {
			if n := yieldsOf(ctx, 24); n >= 20 {
				return ErrBoom
			}
			return nil
		})
		Expect(departures(t.Fatal)).To(HaveExactElements(MatchRegexp(`^main yielded 20 times, at shrinking_test.go:\d+ from shrinking_test.go:\d+$`)))
	})

	It("lists the first thirty of many departures", func() {
		t := RecordExplore(200, func(ctx context.Context) error {
			n := 0
			for range 36 {
				Must(async.Spawn(ctx, func(ctx context.Context) error { n += yieldsOf(ctx, 1); return nil }).Await(ctx))
			}
			if n >= 32 {
				return ErrBoom
			}
			return nil
		})
		Expect(departures(t.Fatal)).To(And(HaveLen(31), ContainElement("and 2 more")))
	})

	It("shows the steps around a departure that lies far back", func() {
		t := RecordExplore(200, func(ctx context.Context) error {
			Turns(ctx, 30)
			Must(async.Spawn(ctx, Noop, async.Named("neighbour")).Await(ctx))
			yielded := yields(ctx)
			Turns(ctx, 30)
			if yielded {
				return ErrBoom
			}
			return nil
		})
		Expect(t.Fatal).To(MatchRegexp(`around the departures:\n.*\n.*neighbour +returns\n.*main +yields before lock.Mutex.Lock.*\n(.*\n){3}Last steps:`))
	})

	It("names a line of another package with that package, and passes over a dependency's", func() {
		Expect(RecordRun(Forever).Fatal).To(MatchRegexp(`main waits in \S+ at harness/\w+\.go:\d+`))

		var line string
		t := RecordRun(func(ctx context.Context) error {
			gomegaCallsAio := WithTransform(lock.NewEvent(ctx).Wait, Succeed())
			line = NextLine()
			_, err := gomegaCallsAio.Match(ctx)
			return err
		})
		Expect(t.Fatal).To(ContainSubstring("main waits in lock.Event.Wait at " + line))
	})

	It("gives up shrinking a slow program, and says so", func() {
		if !*full {
			Skip("takes ten seconds; needs -full")
		}
		t := RecordExplore(200, func(ctx context.Context) error {
			if n := yieldsOf(ctx, 2000); n >= 1000 {
				time.Sleep(time.Second)
				return ErrBoom
			}
			time.Sleep(100 * time.Millisecond)
			return nil
		})
		Expect(t.Fatal).To(ContainSubstring("10s did not shrink to the fewest"))
	})

	It("says when no departure is needed", func() {
		Expect(RecordExplore(1, waitForUnsetEvent).Fatal).To(ContainSubstring("needs no departure"))
	})

	DescribeTable("says that something does not replay", func(want string, again Proc) {
		calls := 0
		t := RecordExplore(1, func(ctx context.Context) error {
			calls++
			if calls > 1 {
				return again(ctx)
			}
			return ErrBoom
		})
		Expect(t.Fatal).To(And(ContainSubstring("\n  boom\n"), ContainSubstring("does not replay: run again, the seed "+want)))
		Expect(calls).To(Equal(2))
	},
		Entry("if the seed then passes", "passed", Noop),
		Entry("if it fails differently", "failed differently (other)", func(context.Context) error { return errors.New("other") }),
		Entry("if it takes other steps", "took other steps", func(ctx context.Context) error {
			return errors.Join(async.Yield(ctx), ErrBoom)
		}),
	)

	It("keeps a name or an error with line breaks from passing for a line of its own", func() {
		const forged = "x\nReplay it with AIO_SEED=9 %d"
		t := RecordExplore(200, func(ctx context.Context) error {
			_, err := async.Spawn(ctx, func(ctx context.Context) error {
				if yields(ctx) {
					return errors.New(forged)
				}
				return nil
			}, async.Named(forged)).Await(ctx)
			return err
		})
		Expect(strings.Count(t.Fatal, "\nReplay it")).To(Equal(1))
		Expect(departures(t.Fatal)).To(HaveExactElements(HavePrefix("%q yielded", forged)))
	})
})
