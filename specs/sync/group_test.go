package sync_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
)

func groupOf(members ...proc) proc {
	return func(ctx context.Context) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, member := range members {
				g.Spawn(member)
			}
			return nil
		})
	}
}

func explode(context.Context) error { panic("boom") }

type turnCounter struct {
	loopimpl.Loop
	turns int
}

func (c *turnCounter) RunOnce(wait bool) error {
	c.turns++
	return c.Loop.RunOnce(wait)
}

var _ = Describe("WithGroup", func() {
	Always("waits for its members, and for the members that they add", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		var late *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(ctx context.Context) error {
				pause(ctx, time.Second)
				late = task.GoIn(g, after(time.Second, 7), async.Named("late"))
				return nil
			})
			return nil
		})).To(Succeed())
		Expect(late.Result()).To(Equal(7))
		Expect(late.Name()).To(Equal("late"))
		Expect(elapsed()).To(about(2 * time.Second))
	})

	InOrder("waits for a member that is added just as the last one ends", func(ctx context.Context) {
		var late *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(ctx context.Context) error {
				async.RunningLoop(ctx).CallSoon(func() { late = task.GoIn(g, after(time.Second, 7)) })
				return nil
			})
			return nil
		})).To(Succeed())
		Expect(late.Result()).To(Equal(7))
	})

	Always("cancels the body and the rest at a failure, and returns it after their clean-up", func(ctx context.Context) {
		elapsed := stopwatch(ctx)
		err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			g.Spawn(cleansUp(nil))
			g.Spawn(failsAfter(time.Second, errA))
			return fmt.Errorf("the body: %w", forever(ctx))
		})
		Expect(err).To(MatchError(errA))
		Expect(err).NotTo(MatchError(context.Canceled))
		Expect(elapsed()).To(about(2 * time.Second))
	})

	Always("runs a member that the body's failure cancels before it starts", func(ctx context.Context) {
		var member handle
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			member = g.Spawn(cleansUp(errB))
			return errA
		})).To(And(MatchError(errA), MatchError(errB)))
		Expect(member.IsDone()).To(BeTrue())
	})

	Always("returns both errors of members that fail in one turn, even the same error", func(ctx context.Context) {
		now := func(err error) proc { return func(context.Context) error { return err } }
		Expect(groupOf(now(errA), now(errB))(ctx)).To(And(MatchError(errA), MatchError(errB)))
		Expect(strings.Count(groupOf(now(errA), now(errA))(ctx).Error(), errA.Error())).To(Equal(2))
	})

	Always("returns the errors of clean-ups that an outer cancellation set off", func(ctx context.Context) {
		t := parked(ctx, groupOf(cleansUp(errA), forever, cleansUp(errB)))
		t.Cancel()
		Expect(outcome(ctx, t)).To(And(MatchError(errA), MatchError(errB)))
		Expect(t.Cancelled()).To(BeFalse())
	})

	Always("returns the ctx's error when that cuts it short, even if the members swallow it", func(ctx context.Context) {
		swallow := func(ctx context.Context) error { _ = forever(ctx); return nil }
		Expect(timeout.Do(ctx, time.Second, groupOf(forever))).To(MatchError(context.DeadlineExceeded))
		Expect(timeout.Do(ctx, time.Second, groupOf(swallow))).To(MatchError(context.DeadlineExceeded))
		Expect(groupOf(forever)(ended(ctx))).To(MatchError(context.Canceled))
	})

	Always("takes a cancellation error for a failure while its own ctx is live", func(ctx context.Context) {
		Expect(groupOf(forever, failsAfter(0, context.Canceled))(ctx)).To(MatchError(context.Canceled))
		timesOut := func(ctx context.Context) error { return timeout.Do(ctx, time.Second, forever) }
		Expect(groupOf(forever, timesOut)(ctx)).To(MatchError(context.DeadlineExceeded))
	})

	Always("gives the failure as the cause, and counts it once when a member returns that", func(ctx context.Context) {
		Expect(groupOf(failsAfter(time.Second, errA), func(ctx context.Context) error {
			Expect(forever(ctx)).To(MatchError(context.Canceled))
			Expect(context.Cause(ctx)).To(MatchError(errA))
			return context.Cause(ctx)
		})(ctx)).To(MatchError(errA.Error()))
	})

	Always("counts a member's error once when the body passes it on", func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			return outcomeUnder(ctx, g.Spawn(failsAfter(time.Second, errA)))
		})).To(MatchError(errA.Error()))
	})

	Always("carries on when one member is cancelled through its handle", func(ctx context.Context) {
		var other *async.Task[int]
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			other = task.GoIn(g, after(time.Second, 1))
			g.Spawn(forever).Cancel()
			return nil
		})).To(Succeed())
		Expect(other.Result()).To(Equal(1))
	})

	Always("returns nil after Cancel, real errors aside, and leaves the caller's ctx alone", func(ctx context.Context) {
		cancelling := func(cleanupErr error) error {
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(cleansUp(cleanupErr))
				g.Cancel()
				g.Spawn(forever)
				return forever(ctx)
			})
		}
		Expect(cancelling(nil)).To(Succeed())
		Expect(cancelling(errA)).To(MatchError(errA))
		Expect(ctx.Err()).To(Succeed())
	})

	Always("does not let a later Cancel hide the caller's timeout", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				defer g.Cancel()
				return forever(ctx)
			})
		})).To(MatchError(context.DeadlineExceeded))
	})

	Always("cancels on exit, but does not wait for, a task that is no member", func(ctx context.Context) {
		var stray handle
		Expect(groupOf(func(ctx context.Context) error {
			stray = async.Spawn(ctx, cleansUp(nil))
			return nil
		})(ctx)).To(Succeed())
		Expect(stray.IsDone()).To(BeFalse())
		Expect(outcome(ctx, stray)).To(MatchError(context.Canceled))
	})

	Always("carries a failure out of nested groups, cancelling cousins", func(ctx context.Context) {
		err := groupOf(groupOf(forever, groupOf(failsAfter(time.Second, errA))), groupOf(forever, forever))(ctx)
		Expect(err).To(MatchError(errA.Error()))
	})

	It("unwinds nested groups around a second of shielded clean-up in a handful of turns", func() {
		counter := &turnCounter{Loop: sim.New()}
		harness.Real(func(ctx context.Context) {
			t := parked(ctx, groupOf(groupOf(groupOf(func(ctx context.Context) error {
				return errors.Join(forever(ctx), async.Shield(ctx, failsAfter(time.Second, nil)))
			}))))
			before, elapsed := counter.turns, stopwatch(ctx)
			t.Cancel()
			Expect(outcome(ctx, t)).To(MatchError(context.Canceled))
			Expect(t.Cancelled()).To(BeTrue())
			Expect(elapsed()).To(Equal(time.Second))
			Expect(counter.turns - before).To(BeNumerically("~", 7, 5))
		}, async.WithLoop(counter))
	})

	It("cancels a body that is parked for good when a member panics, and reports the original stack once", func() {
		original := MatchError(ContainSubstring("sync_test.explode"))
		Expect(reportsOf(func(ctx context.Context) {
			elapsed := stopwatch(ctx)
			err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(forever)
				g.Spawn(explode)
				return forever(ctx)
			})
			panicked, _ := errors.AsType[*async.PanicError](err)
			Expect(panicked).To(original)
			Expect(elapsed()).To(BeZero())
		})).To(ConsistOf(original))
	})

	It("waits for its members when the body panics", func() {
		Expect(reportsOf(func(ctx context.Context) {
			Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(cleansUp(errA))
				return explode(ctx)
			})).To(And(MatchError(errA), MatchError(ContainSubstring("boom"))))
		})).To(ConsistOf(MatchError(ContainSubstring("boom"))))
	})

	It("has a clean-up's error reported once when the loop closes around it", func() {
		Expect(reportsOf(func(ctx context.Context) {
			parked(ctx, groupOf(forever, cleansUp(errA)))
		})).To(ConsistOf(MatchError(errA)))
	})

	Context("called off the loop", func() {
		It("runs its body in a task", func() {
			_, ctx := serving()
			Expect(groupOf(forever, failsAfter(time.Millisecond, errA))(ctx)).To(MatchError(errA))
		})

		It("waits for the members when a standard deadline passes", func() {
			_, ctx := serving()
			ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			cleaned := false
			Expect(groupOf(func(ctx context.Context) error {
				err := forever(ctx)
				pause(ctx, 5*time.Millisecond)
				cleaned = true
				return err
			})(ctx)).To(MatchError(context.DeadlineExceeded))
			Expect(cleaned).To(BeTrue())
		})

		It("gives ErrClosed when the loop closes, and afterwards", func() {
			loop, ctx := serving()
			started := make(chan struct{})
			result := elsewhere(func() error {
				return groupOf(func(ctx context.Context) error { close(started); return forever(ctx) })(ctx)
			})
			Eventually(started).Should(BeClosed())
			Expect(loop.Close()).To(Succeed())
			Eventually(result).Should(Receive(MatchError(async.ErrClosed)))
			Expect(groupOf(forever)(ctx)).To(MatchError(async.ErrClosed))
		})

		It("suspends a task of another loop, whose neighbours keep running", func() {
			_, far := serving()
			harness.Real(func(ctx context.Context) {
				signal := async.NewFuture[int](ctx)
				async.Spawn(ctx, func(context.Context) error { return signal.SetResult(1) })
				Expect(groupOf(func(ctx context.Context) error { return outcomeUnder(ctx, signal) })(far)).To(Succeed())
			})
		})
	})
})
