package core_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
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

var _ = Describe("Rule 4: an operation has one outcome", func() {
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
				It("returns a result that comes just before "+kind, InReal(func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) { set(); cancel() })).To(Succeed())
				}))

				It("fails if "+kind+" comes just before the result", InReal(func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) { cancel(); set() })).
						To(MatchError(context.Canceled))
				}))

				It("returns a result that a goroutine sets just before "+kind, InReal(func(ctx context.Context) {
					Expect(race(ctx, standard, async.NewFuture[int](ctx), func(set, cancel func()) {
						MustReceive(OnGoroutine(func() bool { set(); cancel(); return true }))
					})).To(Succeed())
				}))

				It("returns another loop's result that comes just before "+kind, InReal(func(ctx context.Context) {
					other := NewRig()
					for range 30 {
						Expect(race(ctx, standard, async.NewFuture[int](other.Ctx), func(set, cancel func()) { set(); cancel() })).
							To(Succeed())
					}
				}))
			}

			It("fails if a goroutine calls Cancel just before it sets the result", InReal(func(ctx context.Context) {
				Expect(race(ctx, false, async.NewFuture[int](ctx), func(set, cancel func()) {
					MustReceive(OnGoroutine(func() bool { cancel(); set(); return true }))
				})).To(MatchError(context.Canceled))
			}))

			It("gives the earlier of a result and a deadline in one turn", InSim(func(ctx context.Context) {
				l := async.RunningLoop(ctx)
				first, second := async.NewFuture[int](ctx), async.NewFuture[int](ctx)
				l.CallLater(time.Second, func() { _ = first.SetResult(1) })
				Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return watch(ctx, first) })).To(Succeed())
				Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
					l.CallLater(time.Second, func() { _ = second.SetResult(1) })
					return watch(ctx, second)
				})).To(MatchError(context.DeadlineExceeded))
				Expect(second.Result()).To(Equal(1))
			}))

			It("returns a settled result under an ended ctx, on the loop and off it", InReal(func(ctx context.Context) {
				f := settledFuture(ctx, 1)
				for range 20 {
					Expect(watch(Ended(ctx), f)).To(Succeed())
					Expect(MustReceive(OnGoroutine(func() error { return watch(Ended(ctx), f) }))).To(Succeed())
				}
			}))
		})
	}

	It("lets a sleep that has ended succeed, though its task is cancelled before it resumes", InSim(func(ctx context.Context) {
		t := taskAfter(ctx, time.Second, 1, nil)
		Turns(ctx, 1)
		async.RunningLoop(ctx).CallLater(time.Second, func() { Expect(t.Cancel()).To(BeTrue()) })
		Expect(t.Await(ctx)).To(Equal(1))
	}))

	It("does not let the timer of a cancelled sleep end the next", InSim(func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })).
			To(MatchError(context.DeadlineExceeded))
		Expect(async.Sleep(ctx, time.Minute)).To(Succeed())
		Expect(elapsed(ctx)).To(Equal(time.Minute + time.Second))
	}))

	Describe("Recv and Send", func() {
		It("do nothing under an ended ctx, even on a ready channel", InSim(func(ctx context.Context) {
			ch := make(chan int, 2)
			ch <- 1
			_, ok, err := async.Recv(Ended(ctx), ch)
			Expect(err).To(MatchError(context.Canceled))
			Expect(ok).To(BeFalse())
			Expect(async.Send(Ended(ctx), ch, 2)).To(MatchError(context.Canceled))
			Expect(ch).To(HaveLen(1))
		}))

		It("lose and repeat nothing when deadlines race with the items", InReal(func(ctx context.Context) {
			const items = 300
			ch := make(chan int)
			async.Spawn(ctx, func(ctx context.Context) error {
				defer close(ch)
				for i := 0; i < items && ctx.Err() == nil; {
					if timeout.Do(ctx, 20*time.Microsecond, func(ctx context.Context) error { return async.Send(ctx, ch, i) }) == nil {
						i++
					}
				}
				return nil
			})
			next := 0
			for open, try := true, 0; open; try++ {
				_ = timeout.Do(ctx, time.Duration(try%50)*10*time.Microsecond, func(ctx context.Context) error {
					v, ok, err := async.Recv(ctx, ch)
					if open = ok || err != nil; ok {
						Expect(v).To(Equal(next))
						next++
					}
					return nil
				})
			}
			Expect(next).To(Equal(items))
		}))

		It("wait on a nil channel until ctx ends", InSim(func(ctx context.Context) {
			Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return async.Send(ctx, nil, 1) })).
				To(MatchError(context.DeadlineExceeded))
		}))

		It("make a send on a channel that closes the task's panic, not the process's", func() {
			var reports Reports
			Real(func(ctx context.Context) {
				ch := make(chan int)
				close(ch)
				t := async.Spawn(ctx, func(ctx context.Context) error { return async.Send(ctx, ch, 1) })
				Expect(AwaitErr(ctx, t)).To(MatchError(ContainSubstring("closed channel")))
			}, async.WithErrorHandler(reports.Add))
			Expect(reports.All()).To(HaveLen(1))
		})
	})
})

var _ = Describe("Rule 5: ownership", func() {
	for name, watch := range watchers {
		It(name+" leaves what it watches alone when its ctx ends", InSim(func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return watch(ctx, f) })).
				To(MatchError(context.DeadlineExceeded))
			Expect(f.SetResult(1)).To(Succeed())
		}))
	}

	It("Timeout of a task's Await leaves the task running", InSim(func(ctx context.Context) {
		t := taskAfter(ctx, time.Minute, 1, nil)
		Expect(ErrOf(async.Timeout(ctx, time.Second, t.Await))).To(MatchError(context.DeadlineExceeded))
		Expect(t.Await(ctx)).To(Equal(1))
	}))

	It("Timeout returns only after a clean-up that yields twice and fails, with that error", InSim(func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			Expect(Forever(ctx)).To(MatchError(context.DeadlineExceeded))
			Turns(ctx, 2)
			return ErrBoom
		})).To(BeIdenticalTo(ErrBoom))
	}))

	for name, offload := range map[string]func(context.Context, func(context.Context) (int, error)) (int, error){
		"ToThread": async.ToThread[int], "ToGoroutine": async.ToGoroutine[int],
	} {
		It(name+" cancels its function, and returns only when that has", InReal(func(ctx context.Context) {
			std, cancel := context.WithCancel(ctx)
			defer cancel()
			Expect(offload(std, func(ctx context.Context) (int, error) {
				async.RunningLoop(ctx).CallSoon(cancel)
				<-ctx.Done()
				time.Sleep(5 * time.Millisecond)
				return 7, nil
			})).To(Equal(7))
		}))

		It(name+" runs nothing under an ended ctx", InReal(func(ctx context.Context) {
			Expect(ErrOf(offload(Ended(ctx), one))).To(MatchError(context.Canceled))
		}))
	}
})
