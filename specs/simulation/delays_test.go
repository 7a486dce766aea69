package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

// spinUntilDone polls a task that sleeps for d.
func spinUntilDone(d time.Duration) Proc {
	return func(ctx context.Context) (err error) {
		sleeper := async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, d) })
		for !sleeper.IsDone() && err == nil {
			err = async.Yield(ctx)
		}
		return err
	}
}

// inEitherMode declares a spec twice: by itself, and with the option Goroutines, which it gets in opts.
func inEitherMode(title string, spec func(opts ...asynctest.Option)) {
	It(title, func() { spec() })
	It(title+", with Goroutines", func() { spec(asynctest.Goroutines(SuiteT())) })
}

var _ = Describe("MaxDelay", func() {
	second := asynctest.MaxDelay(time.Second)

	inEitherMode("lets no more than its limit pass at once, and nothing in half of the seeds", func(opts ...asynctest.Option) {
		const seeds = 200
		calm := 0
		asynctest.Explore(GinkgoT(), seeds, func(ctx context.Context) error {
			total := Stopwatch(ctx)
			for range 20 {
				elapsed := Stopwatch(ctx)
				Turns(ctx, 1)
				Expect(elapsed()).To(BeNumerically("<=", 2*time.Second), "one pause before the await, and one after")
			}
			if total() == 0 {
				calm++
			}
			return nil
		}, append(opts, second)...)
		Expect(calm).To(BeNumerically("~", 0.65*seeds, 0.2*seeds))
	})

	inEitherMode("lets a task that polls for a sleeper finish, with a seed or without", func(opts ...asynctest.Option) {
		asynctest.Run(GinkgoT(), spinUntilDone(time.Millisecond), append(opts, second, asynctest.MaxSteps(1000))...)
		asynctest.Explore(GinkgoT(), 5, spinUntilDone(10*time.Second), append(opts, second)...)
	})

	It("is named, with the task that spins, when the clock stands still up to MaxSteps", func() {
		limit := asynctest.MaxSteps(1000)
		Expect(RecordRun(spinUntilDone(time.Millisecond), limit).Fatal).To(MatchRegexp(`after 0s(?s:.*)busy by main\..*asynctest.MaxDelay`))
		Expect(RecordRun(heartbeat, limit).Fatal).To(And(ContainSubstring("MaxSteps"), Not(ContainSubstring("MaxDelay"))))
	})

	DescribeTable("keeps the order in which tasks start and timers fire", func(onHost bool) {
		program := func(ctx context.Context) error {
			var started, woke []int
			start := async.Now(ctx)
			err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				for i := range 8 {
					due := async.NewFuture[int](ctx)
					async.RunningLoop(ctx).CallAt(start.Add(time.Duration(i)*100*time.Millisecond), func() {
						g.Spawn(func(context.Context) error { woke = append(woke, i); return due.SetResult(i) })
					})
					g.Spawn(func(ctx context.Context) error { started = append(started, i); return AwaitErr(ctx, due) })
				}
				return nil
			})
			if !slices.IsSorted(started) || !slices.IsSorted(woke) {
				return fmt.Errorf("they started as %v, and woke as %v", started, woke)
			}
			return err
		}
		asynctest.Explore(GinkgoT(), 200, func(ctx context.Context) error {
			if onHost {
				return AwaitErr(ctx, simnet.NewHost(ctx, "h").Spawn(program))
			}
			return program(ctx)
		}, second)
	}, Entry("on the default host", false), Entry("on a named host", true))

	inEitherMode("keeps the order of a pool of one worker", func(opts ...asynctest.Option) {
		asynctest.Explore(GinkgoT(), 100, func(ctx context.Context) error {
			pool := threadpool.New(1)
			var ran, finished []int
			var jobs []*async.Task[int]
			for i := range 5 {
				job := threadpool.Submit(ctx, pool, func(context.Context) (int, error) { ran = append(ran, i); return i, nil })
				job.OnDone(func(i int, _ error) { finished = append(finished, i) })
				jobs = append(jobs, job)
			}
			_, err := async.Gather(ctx, jobs...)
			return errors.Join(err, want("the order's being kept", slices.IsSorted(ran) && slices.IsSorted(finished), true))
		}, append(opts, second)...)
	})

	inEitherMode("lets a Timeout pass while a job runs, before its work or after", func(opts ...asynctest.Option) {
		asynctest.Explore(GinkgoT(), 200, func(ctx context.Context) error {
			_, _ = async.Timeout(ctx, 100*time.Millisecond, func(ctx context.Context) (bool, error) {
				expired, err := async.ToThread(ctx, func(ctx context.Context) (bool, error) { return ctx.Err() != nil, nil })
				async.Sometimes(ctx, "before", err == nil && expired)
				async.Sometimes(ctx, "after", err == nil && !expired && ctx.Err() != nil)
				return expired, err
			})
			return nil
		}, append(opts, second)...)
	})

	inEitherMode("does not let a slow job begin its work after its host has crashed", func(opts ...asynctest.Option) {
		asynctest.Explore(GinkgoT(), 100, func(ctx context.Context) error {
			h := simnet.NewHost(ctx, "h")
			var worked time.Time
			caller := h.Spawn(func(ctx context.Context) error {
				return ErrOf(async.ToThread(ctx, func(ctx context.Context) (int, error) { worked = async.Now(ctx); return 0, nil }))
			})
			Pause(ctx, 10*time.Millisecond)
			h.Crash()
			crashed := async.Now(ctx)
			_ = AwaitErr(ctx, caller)
			return want("the job's working after the crash", worked.After(crashed), false)
		}, append(opts, second)...)
	})

	Context("when it has put off a job's work", func() {
		const rounds = 12
		// roundOfWork calls each once in every round of the main task, and returns the round in which a job did its work.
		roundOfWork := func(seed int, each func(worked <-chan struct{})) (at int32) {
			setSeed(fmt.Sprint(seed))
			asynctest.Run(GinkgoT(), func(ctx context.Context) (err error) {
				var round atomic.Int32
				worked := make(chan struct{})
				job := threadpool.Submit(ctx, threadpool.New(1), func(context.Context) (int32, error) {
					defer close(worked)
					return round.Load(), nil
				})
				for range rounds {
					Pause(ctx, time.Microsecond)
					each(worked)
					round.Add(1)
				}
				at, err = job.Await(ctx)
				return err
			}, second)
			return at
		}
		var seed int
		BeforeEach(func() {
			seed = 1
			for roundOfWork(seed, func(<-chan struct{}) {}) < rounds {
				seed++
				Expect(seed).To(BeNumerically("<", 500), "no seed puts the work off")
			}
		})

		It("keeps to that however much real time the run takes", func() {
			Expect(roundOfWork(seed, func(<-chan struct{}) { time.Sleep(100 * time.Millisecond) })).To(BeEquivalentTo(rounds))
		})

		It("still starts the job if a step holds the loop until then", func() {
			Expect(roundOfWork(seed, func(worked <-chan struct{}) {
				Eventually(worked).WithTimeout(time.Minute).Should(BeClosed())
			})).To(BeZero())
		})
	})

	inEitherMode("takes no time once the loop closes", func(opts ...asynctest.Option) {
		asynctest.Explore(GinkgoT(), 50, func(ctx context.Context) error {
			simnet.NewHost(ctx, "h").Spawn(func(ctx context.Context) error {
				_ = Forever(ctx)
				elapsed := Stopwatch(ctx)
				Turns(context.WithoutCancel(ctx), 300)
				return want("the time of the clean-up", elapsed(), 0)
			})
			return async.Yield(ctx)
		}, append(opts, asynctest.MaxDelay(time.Hour))...)
	})

	inEitherMode("leaves the program most of the clock's range, however many delays add up", func(opts ...asynctest.Option) {
		Expect(RecordExplore(10, func(ctx context.Context) error {
			elapsed := Stopwatch(ctx)
			for range 2000 {
				Pause(ctx, time.Second)
			}
			return want("the run's taking under 110 years", elapsed() < 110*365*24*time.Hour, true)
		}, append(opts, asynctest.MaxDelay(1<<63-1))...).Fatal).To(BeEmpty())
	})

	inEitherMode("takes the longest Duration, and refuses a negative one", func(opts ...asynctest.Option) {
		Expect(RecordExplore(50, func(ctx context.Context) error {
			start := async.Now(ctx)
			Turns(ctx, 20)
			Pause(ctx, time.Second)
			return want("the clock's running backwards", async.Now(ctx).Before(start), false)
		}, append(opts, asynctest.MaxDelay(1<<63-1))...).Fatal).To(BeEmpty())
		Expect(RecordRun(Noop, asynctest.MaxDelay(-1)).Fatal).To(HavePrefix("asynctest.MaxDelay: -1ns is negative; pass"))
	})
})
