package simulation_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/specs/internal/harness"
)

var errBoom = errors.New("boom")

func pass(context.Context) error { return nil }

func forever(ctx context.Context) error { return lock.NewEvent(ctx).Wait(ctx) }

func heartbeat(ctx context.Context) error {
	for {
		if err := async.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

var _ = Describe("Run", func() {
	It("calls the function once, on virtual time, and says nothing if it passes", func() {
		var woke []time.Time
		t := run(func(ctx context.Context) error {
			err := async.Sleep(ctx, time.Hour)
			woke = append(woke, async.Now(ctx))
			return err
		})
		Expect(t).To(Equal(&recorder{}))
		Expect(woke).To(HaveExactElements(BeTemporally("==", time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC))))
	})

	It("reports a failure with its lines, after one call, and offers no seed", func() {
		calls, line := 0, ""
		t := run(func(ctx context.Context) error {
			calls, line = calls+1, nextLine()
			_ = async.Sleep(ctx, time.Minute)
			return errBoom
		})
		Expect(calls).To(Equal(1))
		Expect(t.fatal).To(ContainSubstring("0s  main  waits in async.Sleep at " + line + "\n  1m0s  main  fails: boom"))
		Expect(t.fatal + t.log()).NotTo(ContainSubstring("AIO_SEED"))
	})

	It("follows AIO_SEED", func() {
		seed := seedOf(explore(200, checkThenAct(false)).fatal)
		Expect(run(checkThenAct(false)).failed).To(BeFalse())
		setSeed(seed)
		Expect(run(checkThenAct(false)).fatal).To(ContainSubstring("AIO_SEED=" + seed + "\n"))
	})
})

var _ = Describe("Explore", func() {
	draws := func(runs int) (drawn []uint64) {
		Expect(explore(runs, func(ctx context.Context) error {
			drawn = append(drawn, async.Rand(ctx).Uint64())
			return nil
		})).To(Equal(&recorder{}))
		return drawn
	}

	It("runs seeds 1 to runs, or AIO_SEED alone", func() {
		all := draws(5)
		Expect(all).To(HaveLen(5))
		Expect(all[:4]).NotTo(ContainElement(all[4]))
		setSeed("1")
		Expect(draws(5)).To(Equal(all[:1]))
		setSeed("5")
		Expect(draws(1)).To(Equal(all[4:]))
	})

	DescribeTable("fails, logging the failure and its seed first, on",
		func(want string, fn proc) {
			t := explore(3, fn)
			Expect(t.fatal).To(ContainSubstring(want))
			Expect(seedOf(t.fatal)).To(Equal("1"))
			Expect(t.logs).To(HaveExactElements(And(ContainSubstring(want), HaveSuffix("AIO_SEED=1"))))
			Expect(t.fatal).NotTo(ContainSubstring("does not replay"))
		},
		Entry("an error", "boom", func(context.Context) error { return errBoom }),
		Entry("a cancellation that main returns", "context canceled", func(context.Context) error { return context.Canceled }),
		Entry("a deadlock", "deadlock", forever),
		Entry("a panic in main", "panic: boom", func(context.Context) error { panic("boom") }),
		Entry("a panic in a callback", "panic: boom", func(ctx context.Context) error {
			async.RunningLoop(ctx).CallSoon(func() { panic("boom") })
			return heartbeat(ctx)
		}),
		Entry("a panic in a job", "panic: boom", func(ctx context.Context) error {
			_, _ = async.ToThread(ctx, func(context.Context) (int, error) { panic("boom") })
			return nil
		}),
		Entry("a panic while the loop closes", "panic: boom", func(ctx context.Context) error {
			async.Spawn(ctx, func(ctx context.Context) error { _ = forever(ctx); panic("boom") })
			return nil
		}),
		Entry("a task's unread error", "nobody read the error of task worker: boom", func(ctx context.Context) error {
			async.Spawn(ctx, func(context.Context) error { return errBoom }, async.Named("worker"))
			return async.Sleep(ctx, time.Second)
		}),
		Entry("a future's unread error", "boom", func(ctx context.Context) error {
			return async.NewFuture[int](ctx).SetError(errBoom)
		}),
	)

	DescribeTable("says once that it failed, and names itself once, on", func(fn func(*recorder) proc) {
		for op, test := range map[string]func(*recorder){
			"asynctest.Run":     func(t *recorder) { asynctest.Run(t, fn(t), asynctest.MaxSteps(50)) },
			"asynctest.Explore": func(t *recorder) { asynctest.Explore(t, 3, fn(t), asynctest.MaxSteps(50)) },
		} {
			t := record(test)
			Expect(t.failed).To(BeTrue())
			output := t.log() + "\n" + t.fatal
			Expect(output).To(ContainSubstring(op + " failed"))
			Expect(strings.Count(output, op)).To(Equal(1), output)
		}
	},
		Entry("an error", func(*recorder) proc { return func(context.Context) error { return errBoom } }),
		Entry("a deadlock", func(*recorder) proc { return forever }),
		Entry("t.Error", func(t *recorder) proc { return func(context.Context) error { t.Error(); return nil } }),
		Entry("a deadlock after another failure", func(*recorder) proc {
			return func(ctx context.Context) error {
				_ = async.NewFuture[int](ctx).SetError(errBoom)
				return forever(ctx)
			}
		}),
	)

	It("stops at the first panic, reports it once, and still runs the tasks' clean-up", func() {
		var ended time.Duration
		t := explore(3, func(ctx context.Context) error {
			start := async.Now(ctx)
			defer func() { ended = async.Now(ctx).Sub(start) }()
			async.Spawn(ctx, func(context.Context) error { panic("boom") })
			return async.Sleep(ctx, time.Hour)
		})
		Expect(ended).To(BeZero())
		Expect(strings.Count(t.fatal, "panic: boom")).To(Equal(1))
	})

	It("shows the unread error behind a deadlock", func() {
		t := explore(3, func(ctx context.Context) error {
			async.Spawn(ctx, func(context.Context) error { return errBoom }, async.Named("worker"))
			return forever(ctx)
		})
		Expect(t.fatal).To(MatchRegexp(`(?s)deadlock.*also got:\n  nobody read the error of task worker: boom`))
	})

	Describe("when a task fails the test itself", func() {
		var calls int
		var line string
		thirdRun := func(fail func(*recorder)) *recorder {
			return record(func(t *recorder) {
				asynctest.Explore(t, 10, func(ctx context.Context) error {
					calls++
					async.Spawn(ctx, func(ctx context.Context) error {
						line = nextLine()
						err := async.Sleep(ctx, time.Second)
						if calls == 3 {
							fail(t)
						}
						return err
					}, async.Named("worker"))
					return async.Sleep(ctx, time.Hour)
				})
			})
		}

		DescribeTable("logs the seed and the steps up to there, runs nothing again, and adds the lines on replay",
			func(fail func(*recorder)) {
				calls = 0
				t := thirdRun(fail)
				Expect(calls).To(Equal(3))
				Expect(seedOf(t.log())).To(Equal("3"))
				Expect(t.log()).To(And(ContainSubstring("worker  waits in async.Sleep\n"), HaveSuffix("worker  fails the test")))

				setSeed("3")
				calls = 2
				Expect(thirdRun(fail).log()).To(ContainSubstring("worker  waits in async.Sleep at " + line))
				Expect(calls).To(Equal(3))
			},
			Entry("by Fatal", func(t *recorder) { t.Fatalf("no") }),
			Entry("by Error", (*recorder).Error),
			Entry("by a failure that panics", func(t *recorder) { t.Error(); panic("no") }),
		)

		It("logs the seed after a bare Goexit", func() {
			calls = 0
			Expect(seedOf(thirdRun(func(*recorder) { runtime.Goexit() }).log())).To(Equal("3"))
		})

		It("does not blame a seed for a test that had failed before", func() {
			Expect(record(func(t *recorder) {
				t.Error()
				asynctest.Explore(t, 3, pass)
			})).To(Equal(&recorder{failed: true}))
		})

		It("keeps the first report if that happens only in a further run", func() {
			calls = 0
			t := record(func(t *recorder) {
				asynctest.Explore(t, 3, func(context.Context) error {
					if calls++; calls > 1 {
						t.Fatalf("no")
					}
					return errBoom
				})
			})
			Expect(t.log()).To(MatchRegexp(`(?s)boom.*AIO_SEED=1.*Last steps.*Not shrunk`))
		})
	})
})

var _ = Describe("MaxSteps", func() {
	DescribeTable("ends a program that would not end, and lists its tasks",
		func(want string, fn proc) {
			t := explore(3, fn, asynctest.MaxSteps(20))
			Expect(t.fatal).To(And(ContainSubstring("MaxSteps (20)"), MatchRegexp(want)))
			Expect(seedOf(t.fatal)).To(Equal("1"))
		},
		Entry("a heartbeat that hides a deadlock", `main waits in lock.Event.Wait at failures_test.go:\d+\n +beat waits`,
			func(ctx context.Context) error {
				async.Spawn(ctx, heartbeat, async.Named("beat"))
				return forever(ctx)
			}),
		Entry("awaits that never suspend", `main waits in lock.Event.Wait`, func(ctx context.Context) (err error) {
			set := lock.NewEvent(ctx)
			for set.Set(); err == nil && ctx.Err() == nil; {
				err = set.Wait(ctx)
			}
			return err
		}),
		Entry("callbacks alone", `main waits in lock.Event.Wait`, func(ctx context.Context) error {
			var again func()
			again = func() { async.RunningLoop(ctx).CallSoon(again) }
			again()
			return forever(ctx)
		}),
		Entry("a task that ignores the closing", Label(harness.Abandons), `(?s)cancelled.*deaf waits in async.Sleep`,
			func(ctx context.Context) error {
				async.Spawn(ctx, func(ctx context.Context) error {
					for {
						_ = async.Sleep(ctx, time.Second)
					}
				}, async.Named("deaf"))
				return nil
			}),
	)

	It("lets a run of just that many steps pass", func() {
		tenSteps := func(ctx context.Context) (err error) {
			for range 9 {
				err = async.Yield(ctx)
			}
			return err
		}
		Expect(run(tenSteps, asynctest.MaxSteps(10)).failed).To(BeFalse())
		Expect(run(tenSteps, asynctest.MaxSteps(9)).failed).To(BeTrue())
	})

	It("is a million by default", func() {
		if !*full {
			Skip("needs -full")
		}
		t := run(func(ctx context.Context) error {
			var again func()
			again = func() {
				if ctx.Err() == nil {
					async.RunningLoop(ctx).CallSoon(again)
				}
			}
			for range 100 {
				again()
			}
			return forever(ctx)
		})
		Expect(t.fatal).To(ContainSubstring("MaxSteps (1000000)"))
	})
})

var _ = Describe("Bad input to asynctest", func() {
	never := func(context.Context) error { panic("it ran") }

	DescribeTable("a malformed AIO_SEED fails before anything runs", func(seed string) {
		setSeed(seed)
		Expect(explore(1, never).fatal).To(HavePrefix(`asynctest.Explore: AIO_SEED is %q; set it`, seed))
		Expect(run(never).fatal).To(HavePrefix(`asynctest.Run: AIO_SEED is %q; set it`, seed))
	}, Entry(nil, "x"), Entry(nil, "-1"), Entry(nil, "1.5"), Entry(nil, "7\n"), Entry(nil, "18446744073709551616"))

	DescribeTable("every other number is a seed", func(seed string) {
		setSeed(seed)
		Expect(seedOf(explore(1, forever).fatal)).To(Equal(seed))
	}, Entry(nil, "0"), Entry(nil, "18446744073709551615"))

	It("names the argument and the cure", func() {
		Expect(explore(0, never).fatal).To(Equal("asynctest.Explore: runs is 0; pass 1 or more"))
		Expect(explore(-1, never).fatal).To(Equal("asynctest.Explore: runs is -1; pass 1 or more"))
		Expect(run(never, asynctest.MaxSteps(0)).fatal).To(Equal("asynctest.MaxSteps: the limit is 0; pass 1 or more"))
		Expect(run(nil).fatal).To(HavePrefix("asynctest.Run: the function is nil"))
	})
})
