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
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

func groupOf(members ...Proc) Proc {
	return func(ctx context.Context) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, member := range members {
				g.Spawn(member)
			}
			return nil
		})
	}
}

func panicking(context.Context) error { panic("boom") }

var _ = Describe("WithGroup", func() {
	It("waits for its members, and for the members that they add", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		var late *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(ctx context.Context) error {
				Pause(ctx, time.Second)
				late = task.GoIn(g, returnsAfter(time.Second, 7), async.Named("late"))
				return nil
			})
			return nil
		})).To(Succeed())
		Expect(late.Result()).To(Equal(7))
		Expect(late.Name()).To(Equal("late"))
		Expect(elapsed()).To(BeAbout(2 * time.Second))
	}))

	asyncspec.It("waits for a member that is added just as the last one ends", func(ctx context.Context) {
		var late *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(ctx context.Context) error {
				async.RunningLoop(ctx).CallSoon(func() { late = task.GoIn(g, returnsAfter(time.Second, 7)) })
				return nil
			})
			return nil
		})).To(Succeed())
		Expect(late.Result()).To(Equal(7))
	})

	It("cancels the body and the rest at a failure, and returns it after their clean-up", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			g.Spawn(cleansUp(nil))
			g.Spawn(failsAfter(time.Second, errA))
			return fmt.Errorf("the body: %w", Forever(ctx))
		})
		Expect(err).To(MatchError(errA))
		Expect(err).NotTo(MatchError(context.Canceled))
		Expect(elapsed()).To(BeAbout(2 * time.Second))
	}))

	It("runs a member that the body's failure cancels before it starts", InEverySeed(func(ctx context.Context) {
		var member handle
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			member = g.Spawn(cleansUp(errB))
			return errA
		})).To(And(MatchError(errA), MatchError(errB)))
		Expect(member.IsDone()).To(BeTrue())
	}))

	It("returns both errors of members that fail in one turn, and the same error once", InEverySeed(func(ctx context.Context) {
		now := func(err error) Proc { return func(context.Context) error { return err } }
		Expect(groupOf(now(errA), now(errB))(ctx)).To(And(MatchError(errA), MatchError(errB)))
		Expect(groupOf(now(errA), now(errA))(ctx)).To(BeIdenticalTo(errA))
	}))

	It("returns the errors of clean-ups that an outer cancellation set off", InEverySeed(func(ctx context.Context) {
		t := SpawnWaiting(ctx, groupOf(cleansUp(errA), Forever, cleansUp(errB)))
		t.Cancel()
		Expect(AwaitErr(ctx, t)).To(And(MatchError(errA), MatchError(errB)))
		Expect(t.Cancelled()).To(BeFalse())
	}))

	It("returns the ctx's error when that cuts it short, even if the members swallow it", InEverySeed(func(ctx context.Context) {
		swallow := func(ctx context.Context) error { _ = Forever(ctx); return nil }
		Expect(timeout.Do(ctx, time.Second, groupOf(Forever))).To(MatchError(context.DeadlineExceeded))
		Expect(timeout.Do(ctx, time.Second, groupOf(swallow))).To(MatchError(context.DeadlineExceeded))
		Expect(groupOf(Forever)(Ended(ctx))).To(MatchError(context.Canceled))
	}))

	It("takes a cancellation error for a failure while its own ctx is live", InEverySeed(func(ctx context.Context) {
		Expect(groupOf(Forever, failsAfter(0, context.Canceled))(ctx)).To(MatchError(context.Canceled))
		timesOut := func(ctx context.Context) error { return timeout.Do(ctx, time.Second, Forever) }
		Expect(groupOf(Forever, timesOut)(ctx)).To(MatchError(context.DeadlineExceeded))
	}))

	It("gives the failure as the cause, and counts it once when a member returns that", InEverySeed(func(ctx context.Context) {
		Expect(groupOf(failsAfter(time.Second, errA), func(ctx context.Context) error {
			Expect(Forever(ctx)).To(MatchError(context.Canceled))
			Expect(context.Cause(ctx)).To(MatchError(errA))
			return context.Cause(ctx)
		})(ctx)).To(MatchError(errA.Error()))
	}))

	It("counts a member's error once when the body passes it on", InEverySeed(func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			return AwaitErr(ctx, g.Spawn(failsAfter(time.Second, errA)))
		})).To(MatchError(errA.Error()))
	}))

	It("carries on when one member is cancelled through its handle", InEverySeed(func(ctx context.Context) {
		var other *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			other = task.GoIn(g, returnsAfter(time.Second, 1))
			g.Spawn(Forever).Cancel()
			return nil
		})).To(Succeed())
		Expect(other.Result()).To(Equal(1))
	}))

	It("returns nil after Cancel, real errors aside, and leaves the caller's ctx alone", InEverySeed(func(ctx context.Context) {
		cancelling := func(cleanupErr error) error {
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(cleansUp(cleanupErr))
				g.Cancel()
				g.Spawn(Forever)
				return Forever(ctx)
			})
		}
		Expect(cancelling(nil)).To(Succeed())
		Expect(cancelling(errA)).To(MatchError(errA))
		Expect(ctx.Err()).To(Succeed())
	}))

	It("does not let a later Cancel hide the caller's timeout", InEverySeed(func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				defer g.Cancel()
				return Forever(ctx)
			})
		})).To(MatchError(context.DeadlineExceeded))
	}))

	It("cancels on exit, but does not wait for, a task that is no member", InEverySeed(func(ctx context.Context) {
		var stray handle
		Expect(groupOf(func(ctx context.Context) error {
			stray = async.Spawn(ctx, cleansUp(nil))
			return nil
		})(ctx)).To(Succeed())
		Expect(stray.IsDone()).To(BeFalse())
		Expect(AwaitErr(ctx, stray)).To(MatchError(context.Canceled))
	}))

	It("carries a failure out of nested groups, cancelling cousins", InEverySeed(func(ctx context.Context) {
		err := groupOf(groupOf(Forever, groupOf(failsAfter(time.Second, errA))), groupOf(Forever, Forever))(ctx)
		Expect(err).To(MatchError(errA.Error()))
	}))

	It("unwinds nested groups around a second of shielded clean-up in a handful of turns", func() {
		counter := &TurnCounter{Loop: sim.New()}
		Real(func(ctx context.Context) {
			t := SpawnWaiting(ctx, groupOf(groupOf(groupOf(func(ctx context.Context) error {
				return errors.Join(Forever(ctx), async.Shield(ctx, failsAfter(time.Second, nil)))
			}))))
			before, elapsed := counter.Turns, Stopwatch(ctx)
			t.Cancel()
			Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
			Expect(t.Cancelled()).To(BeTrue())
			Expect(elapsed()).To(Equal(time.Second))
			Expect(counter.Turns - before).To(BeNumerically("~", 7, 5))
		}, async.WithLoop(counter))
	})

	It("cancels a body that is parked for good when a member panics, and reports the original stack once", func() {
		original := MatchError(ContainSubstring("sync_test.panicking"))
		Expect(ReportsOf(func(ctx context.Context) {
			elapsed := Stopwatch(ctx)
			err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(Forever)
				g.Spawn(panicking)
				return Forever(ctx)
			})
			panicked, _ := errors.AsType[*async.PanicError](err)
			Expect(panicked).To(original)
			Expect(elapsed()).To(BeZero())
		})).To(ConsistOf(original))
	})

	It("waits for its members when the body panics", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(cleansUp(errA))
				return panicking(ctx)
			})).To(And(MatchError(errA), MatchError(ContainSubstring("boom"))))
		})).To(ConsistOf(MatchError(ContainSubstring("boom"))))
	})

	It("has a clean-up's error reported once when the loop closes around it", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			SpawnWaiting(ctx, groupOf(Forever, cleansUp(errA)))
		})).To(ConsistOf(MatchError(errA)))
	})

	Context("called off the loop", func() {
		It("runs its body in a task", func() {
			_, ctx := NewRunningLoop()
			Expect(groupOf(Forever, failsAfter(time.Millisecond, errA))(ctx)).To(MatchError(errA))
		})

		It("waits for the members when a standard deadline passes", func() {
			_, ctx := NewRunningLoop()
			ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			cleaned := false
			Expect(groupOf(func(ctx context.Context) error {
				err := Forever(ctx)
				Pause(ctx, 5*time.Millisecond)
				cleaned = true
				return err
			})(ctx)).To(MatchError(context.DeadlineExceeded))
			Expect(cleaned).To(BeTrue())
		})

		It("gives ErrClosed when the loop closes, and afterwards", func() {
			loop, ctx := NewRunningLoop()
			started := make(chan struct{})
			result := OnGoroutine(func() error {
				return groupOf(func(ctx context.Context) error { close(started); return Forever(ctx) })(ctx)
			})
			Eventually(started).Should(BeClosed())
			Expect(loop.Close()).To(Succeed())
			Eventually(result).Should(Receive(MatchError(async.ErrClosed)))
			Expect(groupOf(Forever)(ctx)).To(MatchError(async.ErrClosed))
		})

		It("suspends a task of another loop, whose neighbours keep running", func() {
			_, far := NewRunningLoop()
			Real(func(ctx context.Context) {
				signal := async.NewFuture[int](ctx)
				async.Spawn(ctx, func(context.Context) error { return signal.SetResult(1) })
				Expect(groupOf(func(ctx context.Context) error { return AwaitErr(ctx, signal) })(far)).To(Succeed())
			})
		})
	})
})

var _ = Describe("An error that several functions return", func() {
	It("is in a group's result once", InEverySeed(func(ctx context.Context) {
		other := errors.New("another failure")
		err := async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			failed := g.Spawn(func(context.Context) error { return ErrBoom })
			for range 3 {
				g.Spawn(func(ctx context.Context) error { return AwaitErr(context.WithoutCancel(ctx), failed) })
			}
			g.Spawn(func(context.Context) error { return other })
			return nil
		})
		Expect(err.(interface{ Unwrap() []error }).Unwrap()).To(ConsistOf(ErrBoom, other))
	}))

	It("is in FirstSuccess's result once", InEverySeed(func(ctx context.Context) {
		fail := func(context.Context) (int, error) { return 0, ErrBoom }
		Expect(ErrOf(wait.FirstSuccess(ctx, fail, fail, fail))).To(BeIdenticalTo(ErrBoom))
	}))
})
