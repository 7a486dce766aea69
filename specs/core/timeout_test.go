package core_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("Timeout", func() {
	asyncspec.It("runs its function in the caller, and returns its result unchanged, even a late one", func(ctx context.Context) {
		Expect(async.Timeout(ctx, time.Second, func(ctx context.Context) (int, error) {
			Expect(Forever(ctx)).To(BeIdenticalTo(context.DeadlineExceeded))
			return 7, nil
		})).To(Equal(7))
		Expect(elapsed(ctx)).To(Equal(time.Second))
	})

	asyncspec.It("gives its function an ended ctx if the time is up already", func(ctx context.Context) {
		check := func(ctx context.Context) (int, error) { return 0, ctx.Err() }
		for _, d := range []time.Duration{0, -1, -1 << 63} {
			Expect(ErrOf(async.Timeout(ctx, d, check))).To(MatchError(context.DeadlineExceeded))
		}
		for _, t := range []time.Time{async.Now(ctx), {}} {
			Expect(ErrOf(timeout.At(ctx, t, check))).To(MatchError(context.DeadlineExceeded))
		}
	})

	asyncspec.It("ends at the earlier of nested deadlines, and an inner one leaves the outer alone", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Minute, func(ctx context.Context) error {
			Expect(timeout.Do(ctx, time.Second, Forever)).To(MatchError(context.DeadlineExceeded))
			expectLive(ctx)
			return ErrOf(timeout.At(ctx, simStart.Add(time.Hour), async.NewFuture[int](ctx).Await))
		})).To(MatchError(context.DeadlineExceeded))
		Expect(elapsed(ctx)).To(Equal(time.Minute))
	})

	It("is on the real clock for a goroutine whose ctx names no loop", func() {
		at := time.Now().Add(time.Millisecond)
		Expect(timeout.At(background, at, func(ctx context.Context) (time.Time, error) {
			MustReceive(ctx.Done())
			Expect(ctx.Err()).To(MatchError(context.DeadlineExceeded))
			deadline, _ := ctx.Deadline()
			return deadline, nil
		})).To(Equal(at))
	})

	asyncspec.It("bounds a shielded clean-up", func(ctx context.Context) {
		Expect(async.Shield(Ended(ctx), func(ctx context.Context) error { return timeout.Do(ctx, time.Second, Forever) })).
			To(MatchError(context.DeadlineExceeded))
	})

	DescribeTable("expires on time on the real clock while its body holds the loop", func(notice func(context.Context)) {
		for _, opts := range [][]async.Option{nil, {async.WithLoop(NewTurnCounter())}} {
			Real(func(ctx context.Context) {
				start := time.Now()
				_ = timeout.Do(ctx, 3*time.Millisecond, func(outer context.Context) error {
					return timeout.Do(context.WithValue(outer, key{}, 1), time.Hour, func(inner context.Context) error {
						notice(inner)
						Expect(time.Since(start)).To(BeNumerically(">=", 3*time.Millisecond))
						expectEnded(inner, context.DeadlineExceeded, context.DeadlineExceeded)
						expectEnded(outer, context.DeadlineExceeded, context.DeadlineExceeded)
						return nil
					})
				})
			}, opts...)
		}
	},
		Entry("to Err", func(context.Context) { time.Sleep(4 * time.Millisecond) }),
		Entry("to Done", func(ctx context.Context) { MustReceive(ctx.Done()) }),
		Entry("to a standard child", func(ctx context.Context) {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			MustReceive(child.Done())
			Expect(child.Err()).To(MatchError(context.DeadlineExceeded))
		}),
	)

	asyncspec.It("has expired if its body overran without looking at ctx", func(ctx context.Context) {
		var kept context.Context
		Expect(timeout.Do(ctx, time.Millisecond, func(ctx context.Context) error {
			kept = ctx
			time.Sleep(2 * time.Millisecond)
			return nil
		})).To(Succeed())
		Expect(kept.Err()).To(MatchError(context.DeadlineExceeded))
	}, asyncspec.Real())

	asyncspec.It("counts a real deadline that nobody has looked at as the first cause", func(ctx context.Context) {
		std, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		_ = timeout.Do(std, time.Millisecond, func(ctx context.Context) error {
			time.Sleep(2 * time.Millisecond)
			cancel(ErrBoom)
			expectEnded(ctx, context.DeadlineExceeded, context.DeadlineExceeded)
			return nil
		})
	}, asyncspec.Real())

	asyncspec.It("reports the earliest real deadline", func(ctx context.Context) {
		deadlineOf := func(ctx context.Context) (time.Time, error) { d, _ := ctx.Deadline(); return d, ctx.Err() }
		soon, late := time.Now().Add(time.Hour), time.Now().Add(2*time.Hour)
		for _, pair := range [][2]time.Time{{soon, late}, {late, soon}} {
			std, cancel := context.WithDeadline(ctx, pair[0])
			Expect(timeout.At(std, pair[1], deadlineOf)).To(BeTemporally("==", soon))
			cancel()
			Expect(timeout.At(ctx, pair[0], func(ctx context.Context) (time.Time, error) {
				Expect(async.Go(context.WithoutCancel(ctx), deadlineOf).Await(ctx)).To(BeZero())
				return timeout.At(ctx, pair[1], func(ctx context.Context) (time.Time, error) {
					return async.Go(ctx, deadlineOf).Await(ctx)
				})
			})).To(BeTemporally("==", soon))
		}
	}, asyncspec.Real())

	asyncspec.It("fires although it was entered with no suspension before the inner ones", func(ctx context.Context) {
		giveUp, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		Expect(timeout.Do(giveUp, 2*time.Millisecond, func(ctx context.Context) error {
			_ = timeout.Do(ctx, time.Hour, Noop)
			_ = timeout.Do(ctx, time.Hour, async.Yield)
			return timeout.Do(ctx, time.Hour, Forever)
		})).To(MatchError(context.DeadlineExceeded))
		expectLive(giveUp)
	}, asyncspec.Real())

	It("beats a sleep of the same length in its body, since its timer is older", func() {
		var err error
		// In a bubble the default loop's clock stands still between waits, so deadlines can be equal.
		synctest.Test(SuiteT(), func(t *testing.T) {
			err = async.Run(t.Context(), func(ctx context.Context) error {
				return timeout.Do(ctx, time.Second, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })
			})
		})
		Expect(err).To(MatchError(context.DeadlineExceeded))
	})
})
