package core_test

import (
	"context"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
)

func runOnSim(main func(context.Context) error) error {
	return async.Run(background, main, async.WithLoop(sim.New()))
}

var _ = Describe("The simulation", func() {
	It("starts at 2000-01-01 UTC, and jumps to the next timer", func() {
		Sim(func(ctx context.Context) {
			Expect(async.Now(ctx)).To(Equal(simStart))
			Expect(async.Sleep(ctx, 366*24*time.Hour)).To(Succeed())
			Expect(async.Now(ctx)).To(Equal(simStart.AddDate(1, 0, 0)))
		})
	})

	It("holds the clock while a job runs", func() {
		Sim(func(ctx context.Context) {
			Expect(async.Timeout(ctx, time.Nanosecond, func(ctx context.Context) (time.Duration, error) {
				return async.ToThread(ctx, func(ctx context.Context) (time.Duration, error) {
					time.Sleep(5 * time.Millisecond)
					return elapsed(ctx), ctx.Err()
				})
			})).To(BeZero())
		})
	})

	It("completes jobs in the order in which they came, however long they take", func() {
		Sim(func(ctx context.Context) {
			var j journal
			for _, d := range []time.Duration{3 * time.Millisecond, 0, time.Millisecond} {
				threadpool.Submit(ctx, nil, func(context.Context) (string, error) { time.Sleep(d); return d.String(), nil }).
					OnDone(func(v string, _ error) { j.add(v) })
			}
			Expect(async.Sleep(ctx, 1)).To(Succeed())
			Expect(j).To(HaveExactElements("3ms", "0s", "1ms"))
		})
	})

	It("completes a job for a task that polls", func() {
		Sim(func(ctx context.Context) {
			job := threadpool.Submit(ctx, nil, one)
			for i := 0; i < 100_000 && !job.IsDone(); i++ {
				Turns(ctx, 1)
			}
			Expect(job.Result()).To(Equal(1))
		})
	})

	It("does not hold the clock for Recv", func() {
		Sim(func(ctx context.Context) {
			Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
				_, _, err := async.Recv(ctx, time.After(900*time.Millisecond))
				return err
			})).To(MatchError(context.DeadlineExceeded))
		})
	})

	It("waits in real time for a Recv, or a standard deadline, when nothing else is left", func() {
		Sim(func(ctx context.Context) {
			_, ok, err := async.Recv(ctx, time.After(2*time.Millisecond))
			Expect(ok, err).To(BeTrue())
			std, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
			defer cancel()
			Expect(Forever(std)).To(MatchError(context.DeadlineExceeded))
			Expect(elapsed(ctx)).To(BeZero())
		})
	})

	It("calls a deadlock, names who waits, and still cleans up", func() {
		var t *async.Task[struct{}]
		err := runOnSim(func(ctx context.Context) error {
			_ = timeout.Do(ctx, time.Hour, Noop) // its timer must be gone
			t = async.Spawn(ctx, Forever, async.Named("stuck"))
			_ = AwaitErr(ctx, t)
			Expect(elapsed(ctx)).To(BeZero())
			return ctx.Err()
		})
		Expect(err).To(And(MatchError(async.ErrDeadlock), MatchError(ContainSubstring("stuck")), Not(MatchError(context.Canceled))))
		Expect(err).NotTo(MatchError(ContainSubstring("panic")))
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("names the first thousand tasks of a deadlock, and counts the rest", func() {
		err := runOnSim(func(ctx context.Context) error {
			for range 1004 {
				async.Spawn(ctx, Forever)
			}
			return Forever(ctx)
		})
		Expect(err).To(MatchError(HaveSuffix("\n  and 5 more")))
		Expect(strings.Count(err.Error(), "waits in")).To(Equal(1000))
	})

	It("can go on after RunUntilComplete has met a deadlock", func() {
		r := NewSimRig()
		f := async.NewFuture[int](r.Ctx)
		t := async.Go(r.Ctx, f.Await)
		Expect(r.RunUntilComplete(t)).To(MatchError(async.ErrDeadlock))
		Expect(f.SetResult(1)).To(Succeed())
		Expect(r.RunUntilComplete(t)).To(Succeed())
	})

	It("gives the outside world one real second, and then moves the clock or names what was pending", func() {
		cases := []struct {
			main func(context.Context) error
			want OmegaMatcher
		}{
			{func(ctx context.Context) error {
				return timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
					return ErrOf(async.ToThread(ctx, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() }))
				})
			}, MatchError(context.DeadlineExceeded)},
			{func(ctx context.Context) error {
				return async.Send(ctx, make(chan int), 1)
			}, And(MatchError(async.ErrDeadlock), MatchError(ContainSubstring("Send")))},
			{func(ctx context.Context) error {
				std, cancel := context.WithTimeout(ctx, time.Hour)
				defer cancel()
				return Forever(std)
			}, And(MatchError(async.ErrDeadlock), MatchError(ContainSubstring("deadline")))},
			{func(ctx context.Context) error { // closing does not take that jump for the shutdown limit
				async.Spawn(ctx, func(ctx context.Context) error {
					return ErrOf(async.ToThread(ctx, func(ctx context.Context) (int, error) {
						async.RunningLoop(ctx).Stop()
						time.Sleep(1200 * time.Millisecond)
						return 0, nil
					}))
				})
				_ = Forever(ctx)
				return nil
			}, Succeed()},
		}
		var results []<-chan bool
		for _, c := range cases { // side by side, to take that second once
			results = append(results, OnGoroutine(func() bool {
				start := time.Now()
				Expect(runOnSim(c.main)).To(c.want)
				return time.Since(start) >= time.Second
			}))
		}
		for _, waited := range results {
			Expect(MustReceive(waited)).To(BeTrue())
		}
	})

	DescribeTable("lets a standard ctx that a task cancels take effect before the clock moves", func(depth int) {
		Sim(func(ctx context.Context) {
			var nest func(context.Context, int) error
			nest = func(ctx context.Context, depth int) error {
				if depth == 0 {
					return async.Sleep(ctx, time.Hour)
				}
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				return timeout.Do(ctx, time.Hour, func(ctx context.Context) error { return nest(ctx, depth-1) })
			}
			std, cancel := context.WithCancel(ctx)
			t := async.Spawn(std, func(ctx context.Context) error { return nest(ctx, depth) })
			Turns(ctx, 1)
			cancel()
			Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
			Expect(elapsed(ctx)).To(BeZero())
		})
	}, Entry("directly", 0), Entry("through another", 1), Entry("through several", 4))

	It("never mixes the two clocks", func() {
		Sim(func(ctx context.Context) {
			Expect(async.RunningLoop(ctx).CallAt(time.Now(), explode).Err()).To(Explain("CallAt"))
			Expect(ErrOf(timeout.At(ctx, time.Now().Add(time.Second), one))).To(MatchError(MatchRegexp(`^timeout.At: .*async.Now`)))
			Expect(timeout.Do(ctx, time.Nanosecond, func(ctx context.Context) error {
				_, reported := ctx.Deadline()
				Expect(reported).To(BeFalse())
				std, cancel := context.WithTimeout(ctx, time.Hour)
				defer cancel()
				time.Sleep(time.Millisecond)
				return std.Err()
			})).To(Succeed())
		})
	})

	It("reports unread errors at close, in their order, and never through the collector", func() {
		r := NewSimRig()
		r.Run(func(ctx context.Context) {
			taskAfter(ctx, 2, 0, errOther)
			taskAfter(ctx, 1, 0, ErrBoom)
			for range 3 {
				Expect(async.Sleep(ctx, time.Second)).To(Succeed())
				runtime.GC()
				time.Sleep(time.Millisecond)
			}
		})
		Expect(r.Reports.All()).To(BeEmpty())
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveExactElements(MatchError(ErrBoom), MatchError(errOther)))
	})

	It("draws the same random numbers on every run, unlike a real loop", func() {
		var draws []uint64
		draw := func(ctx context.Context) { draws = append(draws, async.Rand(ctx).Uint64()) }
		Sim(draw)
		Sim(draw)
		Real(draw)
		Real(draw)
		Expect(draws[0]).To(Equal(draws[1]))
		Expect(draws[2]).NotTo(Equal(draws[3]))
	})
})
