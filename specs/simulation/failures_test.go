package simulation_test

import (
	"context"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
)

func waitForUnsetEvent(ctx context.Context) error { return lock.NewEvent(ctx).Wait(ctx) }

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
		t := RecordRun(func(ctx context.Context) error {
			err := async.Sleep(ctx, time.Hour)
			woke = append(woke, async.Now(ctx))
			return err
		})
		Expect(t).To(Equal(&Recorder{}))
		Expect(woke).To(HaveExactElements(BeTemporally("==", time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC))))
	})

	It("reports a failure with its lines, after one call, and offers no seed", func() {
		calls, line := 0, ""
		t := RecordRun(func(ctx context.Context) error {
			calls, line = calls+1, NextLine()
			_ = async.Sleep(ctx, time.Minute)
			return ErrBoom
		})
		Expect(calls).To(Equal(1))
		Expect(t.Fatal).To(ContainSubstring("0s  main  waits in async.Sleep at " + line + "\n  1m0s  main  fails: boom"))
		Expect(t.Fatal + t.LogText()).NotTo(ContainSubstring("AIO_SEED"))
	})

	It("follows AIO_SEED", func() {
		seed := seedOf(RecordExplore(200, checkThenAct(false)).Fatal)
		Expect(RecordRun(checkThenAct(false)).HasFailed).To(BeFalse())
		setSeed(seed)
		Expect(RecordRun(checkThenAct(false)).Fatal).To(ContainSubstring("AIO_SEED=" + seed + "\n"))
	})
})

var _ = Describe("Explore", func() {
	draws := func(runs int) (drawn []uint64) {
		Expect(RecordExplore(runs, func(ctx context.Context) error {
			drawn = append(drawn, async.Rand(ctx).Uint64())
			return nil
		})).To(Equal(&Recorder{}))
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
		func(want string, fn Proc) {
			t := RecordExplore(3, fn)
			Expect(t.Fatal).To(ContainSubstring(want))
			Expect(seedOf(t.Fatal)).To(Equal("1"))
			Expect(t.Logs).To(HaveExactElements(And(ContainSubstring(want), HaveSuffix("AIO_SEED=1"))))
			Expect(t.Fatal).NotTo(ContainSubstring("does not replay"))
		},
		Entry("an error", "boom", func(context.Context) error { return ErrBoom }),
		Entry("a cancellation that main returns", "context canceled", func(context.Context) error { return context.Canceled }),
		Entry("a deadlock", "deadlock", waitForUnsetEvent),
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
			async.Spawn(ctx, func(ctx context.Context) error { _ = waitForUnsetEvent(ctx); panic("boom") })
			return nil
		}),
		Entry("a task's unread error", "nobody read the error of task worker: boom", func(ctx context.Context) error {
			async.Spawn(ctx, func(context.Context) error { return ErrBoom }, async.Named("worker"))
			return async.Sleep(ctx, time.Second)
		}),
		Entry("a future's unread error", "boom", func(ctx context.Context) error {
			return async.NewFuture[int](ctx).SetError(ErrBoom)
		}),
	)

	DescribeTable("says once that it failed, and names itself once, on", func(fn func(*Recorder) Proc) {
		for op, test := range map[string]func(*Recorder){
			"asynctest.Run":     func(t *Recorder) { asynctest.Run(t, fn(t), asynctest.MaxSteps(50)) },
			"asynctest.Explore": func(t *Recorder) { asynctest.Explore(t, 3, fn(t), asynctest.MaxSteps(50)) },
		} {
			t := Record(test)
			Expect(t.HasFailed).To(BeTrue())
			output := t.LogText() + "\n" + t.Fatal
			Expect(output).To(ContainSubstring(op + " failed"))
			Expect(strings.Count(output, op)).To(Equal(1), output)
		}
	},
		Entry("an error", func(*Recorder) Proc { return func(context.Context) error { return ErrBoom } }),
		Entry("a deadlock", func(*Recorder) Proc { return waitForUnsetEvent }),
		Entry("t.Error", func(t *Recorder) Proc { return func(context.Context) error { t.Error(); return nil } }),
		Entry("a deadlock after another failure", func(*Recorder) Proc {
			return func(ctx context.Context) error {
				_ = async.NewFuture[int](ctx).SetError(ErrBoom)
				return waitForUnsetEvent(ctx)
			}
		}),
	)

	It("stops at the first panic, reports it once, and still runs the tasks' clean-up", func() {
		var ended time.Duration
		t := RecordExplore(3, func(ctx context.Context) error {
			start := async.Now(ctx)
			defer func() { ended = async.Now(ctx).Sub(start) }()
			async.Spawn(ctx, func(context.Context) error { panic("boom") })
			return async.Sleep(ctx, time.Hour)
		})
		Expect(ended).To(BeZero())
		Expect(strings.Count(t.Fatal, "panic: boom")).To(Equal(1))
	})

	It("shows the unread error behind a deadlock", func() {
		t := RecordExplore(3, func(ctx context.Context) error {
			async.Spawn(ctx, func(context.Context) error { return ErrBoom }, async.Named("worker"))
			return waitForUnsetEvent(ctx)
		})
		Expect(t.Fatal).To(MatchRegexp(`(?s)deadlock.*also got:\n  nobody read the error of task worker: boom`))
	})

	Describe("when a task fails the test itself", func() {
		var calls int
		var line string
		thirdRun := func(fail func(*Recorder)) *Recorder {
			return Record(func(t *Recorder) {
				asynctest.Explore(t, 10, func(ctx context.Context) error {
					calls++
					async.Spawn(ctx, func(ctx context.Context) error {
						line = NextLine()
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
			func(fail func(*Recorder)) {
				calls = 0
				t := thirdRun(fail)
				Expect(calls).To(Equal(3))
				Expect(seedOf(t.LogText())).To(Equal("3"))
				Expect(t.LogText()).To(And(ContainSubstring("worker  waits in async.Sleep\n"), MatchRegexp(`worker  fails the test( at \S+ from \S+)?$`)))

				setSeed("3")
				calls = 2
				Expect(thirdRun(fail).LogText()).To(ContainSubstring("worker  waits in async.Sleep at " + line))
				Expect(calls).To(Equal(3))
			},
			Entry("by Error", (*Recorder).Error),
			Entry("by a failure that panics", func(t *Recorder) { t.Error(); panic("no") }),
		)

		It("shrinks a t.Fatal, and ends the test as that would have", func() {
			t := Record(func(t *Recorder) {
				asynctest.Explore(t, 200, func(ctx context.Context) error {
					if err := checkThenAct(false)(ctx); err != nil {
						t.Fatalf("%v", err)
					}
					return nil
				})
				t.Logf("it went on")
			})
			Expect(t.LogText()).To(MatchRegexp(`an assertion failed at \S+ from failures_test.go:\d+; see its own message`))
			Expect(departures(t.LogText())).To(HaveExactElements(MatchRegexp(`^withdraw-\d yielded at bugs_test.go:\d+$`)))
		})

		It("names the deadlock that has made a cancelled task call t.Fatal", func() {
			t := Record(func(t *Recorder) {
				asynctest.Run(t, func(ctx context.Context) error {
					t.Fatalf("%v", waitForUnsetEvent(ctx))
					return nil
				})
			})
			Expect(t.LogText()).To(MatchRegexp(`deadlock:\n +main waits in lock.Event.Wait at failures_test.go`))
		})

		It("logs the seed after a bare Goexit", func() {
			calls = 0
			Expect(seedOf(thirdRun(func(*Recorder) { runtime.Goexit() }).LogText())).To(Equal("3"))
		})

		It("does not blame a seed for a test that had failed before", func() {
			Expect(Record(func(t *Recorder) {
				t.Error()
				asynctest.Explore(t, 3, Noop)
			})).To(Equal(&Recorder{HasFailed: true}))
		})

		It("keeps the first report if that happens only in a further run", func() {
			calls = 0
			t := Record(func(t *Recorder) {
				asynctest.Explore(t, 3, func(context.Context) error {
					calls++
					if calls > 1 {
						t.Fatalf("no")
					}
					return ErrBoom
				})
			})
			Expect(t.LogText()).To(MatchRegexp(`(?s)boom.*AIO_SEED=1.*Last steps.*Not shrunk`))
		})
	})
})

var _ = Describe("Context", func() {
	It("closes the run under way, starts no other, and fails with the tasks' stacks", func() {
		outer, cancel := context.WithCancel(context.Background())
		calls, closed := 0, 0
		t := RecordExplore(10, func(ctx context.Context) error {
			calls++
			defer func() { closed++ }()
			if calls < 3 {
				return nil
			}
			cancel()
			return heartbeat(ctx)
		}, asynctest.Context(outer))
		Expect([]int{calls, closed}).To(HaveEach(3))
		Expect(t.Fatal).To(MatchRegexp(`(?s)seed 3:\n  cut short \(context canceled\).*main waits in async.Sleep at .*heartbeat`))

		Expect(RecordRun(func(context.Context) error { panic("it ran") }, asynctest.Context(outer)).Fatal).
			To(And(ContainSubstring("cut short"), Not(ContainSubstring("it ran"))))
	})

	It("ends a run that waits for a job", func() {
		outer, cancel := context.WithCancel(context.Background())
		defer cancel()
		t := RecordRun(func(ctx context.Context) error {
			return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
				cancel()
				<-ctx.Done()
				return 0, ctx.Err()
			}))
		}, asynctest.Context(outer))
		Expect(t.Fatal).To(And(ContainSubstring("cut short"), Not(ContainSubstring("has not closed"))))
	})

	It("reports the failure that was being shrunk", func() {
		outer, cancel := context.WithCancel(context.Background())
		defer cancel()
		failures := 0
		t := RecordExplore(200, func(ctx context.Context) error {
			if failures == 2 {
				cancel()
			}
			err := checkThenAct(false)(ctx)
			if err != nil {
				failures++
			}
			return err
		}, asynctest.Context(outer))
		Expect(t.Fatal).To(And(ContainSubstring("until the test was cut short"), Not(ContainSubstring("does not replay"))))
	})

	It("leaves a run behind whose task holds the loop", func() {
		if !*full {
			Skip("needs -full")
		}
		outer, cancel := context.WithCancel(context.Background())
		release := make(chan struct{})
		defer close(release)
		t := RecordRun(func(context.Context) error {
			cancel()
			<-release
			return nil
		}, asynctest.Context(outer))
		Expect(t.Fatal).To(MatchRegexp(`(?s)has not closed 5s later.*chan receive.*failures_test.go`))
	})
})

var _ = Describe("MaxSteps", func() {
	DescribeTable("ends a program that would not end, and lists its tasks",
		func(want string, fn Proc) {
			t := RecordExplore(3, fn, asynctest.MaxSteps(20))
			Expect(t.Fatal).To(And(ContainSubstring("MaxSteps (20)"), MatchRegexp(want)))
			Expect(seedOf(t.Fatal)).To(Equal("1"))
		},
		Entry("a heartbeat that hides a deadlock", `main waits in lock.Event.Wait at failures_test.go:\d+ from failures_test.go:\d+\n +beat waits`,
			func(ctx context.Context) error {
				async.Spawn(ctx, heartbeat, async.Named("beat"))
				return waitForUnsetEvent(ctx)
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
			return waitForUnsetEvent(ctx)
		}),
		Entry("a task that ignores the closing", Label(Abandons), `(?s)cancelled.*deaf waits in async.Sleep`,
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
		Expect(RecordRun(tenSteps, asynctest.MaxSteps(10)).HasFailed).To(BeFalse())
		Expect(RecordRun(tenSteps, asynctest.MaxSteps(9)).HasFailed).To(BeTrue())
	})

	It("is a million by default", func() {
		if !*full {
			Skip("needs -full")
		}
		t := RecordRun(func(ctx context.Context) error {
			var again func()
			again = func() {
				if ctx.Err() == nil {
					async.RunningLoop(ctx).CallSoon(again)
				}
			}
			for range 100 {
				again()
			}
			return waitForUnsetEvent(ctx)
		})
		Expect(t.Fatal).To(ContainSubstring("MaxSteps (1000000)"))
	})
})

var _ = Describe("Bad input to asynctest", func() {
	never := func(context.Context) error { panic("it ran") }

	DescribeTable("a malformed AIO_SEED fails before anything runs", func(seed string) {
		setSeed(seed)
		Expect(RecordExplore(1, never).Fatal).To(HavePrefix(`asynctest.Explore: AIO_SEED is %q; set it`, seed))
		Expect(RecordRun(never).Fatal).To(HavePrefix(`asynctest.Run: AIO_SEED is %q; set it`, seed))
	}, Entry(nil, "x"), Entry(nil, "-1"), Entry(nil, "1.5"), Entry(nil, "7\n"), Entry(nil, "18446744073709551616"))

	DescribeTable("every other number is a seed", func(seed string) {
		setSeed(seed)
		Expect(seedOf(RecordExplore(1, waitForUnsetEvent).Fatal)).To(Equal(seed))
	}, Entry(nil, "0"), Entry(nil, "18446744073709551615"))

	It("names the argument and the cure", func() {
		Expect(RecordExplore(0, never).Fatal).To(Equal("asynctest.Explore: runs is 0; pass 1 or more"))
		Expect(RecordExplore(-1, never).Fatal).To(Equal("asynctest.Explore: runs is -1; pass 1 or more"))
		Expect(RecordRun(never, asynctest.MaxSteps(0)).Fatal).To(Equal("asynctest.MaxSteps: the limit is 0; pass 1 or more"))
		Expect(RecordRun(nil).Fatal).To(HavePrefix("asynctest.Run: the function is nil"))
	})
})
