package core_test

import (
	"context"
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

// watchers are the calls that wait for a handle.
var watchers = map[string]func(context.Context, *async.Future[int]) error{
	"Await":   func(ctx context.Context, f *async.Future[int]) error { return ErrOf(f.Await(ctx)) },
	"Gather":  func(ctx context.Context, f *async.Future[int]) error { return ErrOf(async.Gather(ctx, f)) },
	"Settled": func(ctx context.Context, f *async.Future[int]) error { return ErrOf(gather.Settled(ctx, f)) },
	"Wait": func(ctx context.Context, f *async.Future[int]) error {
		_, _, err := async.Wait(ctx, wait.FirstCompleted, f)
		return err
	},
	"Within": func(ctx context.Context, f *async.Future[int]) error {
		_, _, err := wait.Within(ctx, time.Hour, wait.AllCompleted, f)
		return err
	},
	"AsCompleted": func(ctx context.Context, f *async.Future[int]) (err error) {
		for _, err = range wait.AsCompleted(ctx, f) {
			continue
		}
		return err
	},
}

var _ = Describe("An operation has one outcome:", func() {
	for name, watch := range watchers {
		Describe(name, func() {
			// race parks a task on f, has arrive settle f and cancel the task in one step, and returns the task's error.
			race := func(ctx context.Context, standard bool, f *async.Future[int], arrive func(set, cancel func())) error {
				std, cancel := context.WithCancel(ctx)
				defer cancel()
				t := async.Spawn(std, func(ctx context.Context) error {
					err := watch(ctx, f)
					Expect(Forever(ctx)).To(MatchError(context.Canceled), "the next await")
					return err
				})
				Turns(ctx, 1)
				if set := func() { _ = f.SetResult(1) }; standard {
					arrive(set, cancel)
				} else {
					arrive(set, func() { t.Cancel() })
				}
				return AwaitErr(ctx, t)
			}

			for kind, standard := range map[string]bool{"Cancel": false, "a standard ctx": true} {
				asyncspec.It("returns a result that comes just before "+kind, func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) { set(); cancel() })).To(Succeed())
				}, asyncspec.Real())

				asyncspec.It("fails if "+kind+" comes just before the result", func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) { cancel(); set() })).
						To(MatchError(context.Canceled))
				}, asyncspec.Real())

				asyncspec.It("returns a result that a goroutine sets just before "+kind, func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) {
						MustReceive(OnGoroutine(func() bool { set(); cancel(); return true }))
					})).To(Succeed())
				}, asyncspec.Real())

				asyncspec.It("returns another loop's result that comes just before "+kind, func(ctx context.Context) {
					other := NewRig()
					for range 30 {
						Expect(race(ctx, standard, async.NewFuture[int](other.Ctx), func(set, cancel func()) { set(); cancel() })).
							To(Succeed())
					}
				}, asyncspec.Real())
			}

			asyncspec.It("fails if a goroutine calls Cancel just before it sets the result", func(ctx context.Context) {
				Expect(race(ctx, false, async.NewFuture[int](ctx), func(set, cancel func()) {
					MustReceive(OnGoroutine(func() bool { cancel(); set(); return true }))
				})).To(MatchError(context.Canceled))
			}, asyncspec.Real())

			asyncspec.It("gives the earlier of a result and a deadline in one turn", func(ctx context.Context) {
				l := async.RunningLoop(ctx)
				first, second := async.NewFuture[int](ctx), async.NewFuture[int](ctx)
				l.CallLater(time.Second, func() { _ = first.SetResult(1) })
				Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return watch(ctx, first) })).To(Succeed())
				Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
					l.CallLater(time.Second, func() { _ = second.SetResult(1) })
					return watch(ctx, second)
				})).To(MatchError(context.DeadlineExceeded))
				Expect(second.Result()).To(Equal(1))
			})

			asyncspec.It("returns a settled result under an ended ctx, on the loop and off it", func(ctx context.Context) {
				f := settledFuture(ctx, 1)
				for range 20 {
					Expect(watch(Ended(ctx), f)).To(Succeed())
					Expect(MustReceive(OnGoroutine(func() error { return watch(Ended(ctx), f) }))).To(Succeed())
				}
			}, asyncspec.Real())
		})
	}

	asyncspec.It("lets a sleep that has ended succeed, though its task is cancelled before it resumes", func(ctx context.Context) {
		t := taskAfter(ctx, time.Second, 1, nil)
		Turns(ctx, 1)
		async.RunningLoop(ctx).CallLater(time.Second, func() { Expect(t.Cancel()).To(BeTrue()) })
		Expect(t.Await(ctx)).To(Equal(1))
	})

	asyncspec.It("does not let the timer of a cancelled sleep end the next", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })).
			To(MatchError(context.DeadlineExceeded))
		Expect(async.Sleep(ctx, time.Minute)).To(Succeed())
		Expect(elapsed(ctx)).To(Equal(time.Minute + time.Second))
	})
})
