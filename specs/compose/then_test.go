package compose_test

import (
	"context"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
)

func itoa(_ context.Context, n int) (string, error) { return strconv.Itoa(n), nil }

func notCalled(context.Context, int) (int, error) { panic("a function was called without a value") }

var _ = Describe("Then", func() {
	It("passes the value of a task or a future down a chain of types", InEverySeed(func(ctx context.Context) {
		last := async.Then(ctx, async.Then(ctx, async.Go(ctx, after(time.Second, 21, nil)), double), itoa, async.Named("last"))
		Expect(last.Name()).To(Equal("last"))
		Expect(last.Await(ctx)).To(Equal("42"))

		f := async.NewFuture[int](ctx)
		next := async.Then(ctx, f, double)
		Expect(f.SetResult(2)).To(Succeed())
		Expect(next.Await(ctx)).To(Equal(4))
	}))

	chain := func(ctx context.Context, first *async.Task[int]) *async.Task[int] {
		return async.Then(ctx, async.Then(ctx, first, notCalled), notCalled)
	}

	It("passes an error on in place of a call", InEverySeed(func(ctx context.Context) {
		Expect(AwaitErr(ctx, chain(ctx, async.Go(ctx, after(time.Second, 1, ErrBoom))))).To(BeIdenticalTo(ErrBoom))
	}))

	DescribeTable("reports once what nobody reads", func(first func(context.Context) (int, error)) {
		Expect(ReportsOf(func(ctx context.Context) {
			chain(ctx, async.Go(ctx, first))
			Pause(ctx, time.Minute)
		})).To(ConsistOf(MatchError(ErrBoom)))
	}, Entry("an error", after(time.Second, 0, ErrBoom)), Entry("a panic", panics))

	It("names the user's function in a report", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			async.Then(ctx, async.Go(ctx, after(0, 0, ErrBoom)), double)
			LetOthersRun(ctx)
		})).To(ConsistOf(MatchError(ContainSubstring("compose_test.double"))))
	})

	It("is cancelled, and has not failed, if what it awaits is", InEverySeed(func(ctx context.Context) {
		first := Must(async.Timeout(ctx, 0, func(ctx context.Context) (*async.Task[int], error) {
			return async.Go(ctx, after(time.Hour, 1, nil)), nil
		}))
		last := chain(ctx, first)
		LetOthersRun(ctx)
		Expect(last.Cancelled()).To(BeTrue())
		Expect(last.Err()).To(MatchError(context.DeadlineExceeded))
	}))

	It("does nothing to what it awaits when it is cancelled", InEverySeed(func(ctx context.Context) {
		first := async.Go(ctx, after(time.Minute, 1, nil))
		next := async.Then(ctx, first, notCalled)
		next.Cancel()
		Expect(AwaitErr(ctx, next)).To(MatchError(context.Canceled))
		Expect(first.Await(ctx)).To(Equal(1))
	}))

	It("leaves the failure of a member to its group", InEverySeed(func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			return AwaitErr(ctx, chain(ctx, task.GoIn(g, func(context.Context) (int, error) { return 0, ErrBoom })))
		})).To(BeIdenticalTo(ErrBoom))
		LetOthersRun(ctx)
	}))

	It("has a value or is cancelled, whenever ctx ends", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			calls := 0
			next := async.Then(ctx, async.Go(ctx, after(seconds(ctx, 5), 21, nil)), func(_ context.Context, n int) (int, error) {
				calls++
				return 2 * n, nil
			})
			if v, err := next.Await(context.WithoutCancel(ctx)); err == nil {
				Expect([]int{v, calls}).To(Equal([]int{42, 1}))
			} else {
				Expect(next.Cancelled()).To(BeTrue())
				Expect(calls).To(BeZero())
			}
		})
	})

	It("works from a goroutine, and across loops", func() {
		_, one := NewRunningLoop()
		_, other := NewRunningLoop()
		Expect(async.Then(other, async.Go(one, after(0, 21, nil)), double).Await(one)).To(Equal(42))
		Expect(AwaitErr(one, async.Then(other, async.Go(one, after(0, 0, ErrBoom)), double))).To(MatchError(ErrBoom))
	})

	asyncspec.It("names itself in the error of a mistake", func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		Expect(async.Then[int, int](ctx, f, nil).Err()).To(Explain("async.Then"))
		Expect(async.Then(ctx, nil, double).Err()).To(Explain("async.Then"))
		Expect(async.Then(ctx, (*async.Task[int])(nil), double).Err()).To(Explain("async.Then"))
		Expect(async.Then(context.Background(), f, double).Err()).To(Explain("async.Then", async.ErrNoLoop))
	})
})
