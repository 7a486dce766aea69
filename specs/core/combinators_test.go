package core_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/future"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// finishing starts a task for each number, which returns it after that many seconds.
func finishing(ctx context.Context, seconds ...int) (ts []*async.Task[int]) {
	for _, s := range seconds {
		ts = append(ts, taskAfter(ctx, time.Duration(s)*time.Second, s, nil))
	}
	return ts
}

// beHandles matches exactly these handles, in this order.
func beHandles(ts ...*async.Task[int]) OmegaMatcher {
	matchers := make([]OmegaMatcher, len(ts))
	for i, t := range ts {
		matchers[i] = BeIdenticalTo(t)
	}
	return HaveExactElements(matchers)
}

var _ = Describe("Gather", func() {
	asyncspec.It("gives values in argument order, once the slowest is there", func(ctx context.Context) {
		Expect(async.Gather(ctx, finishing(ctx, 3, 1, 2)...)).To(Equal([]int{3, 1, 2}))
		Expect(elapsed(ctx)).To(Equal(3 * time.Second))
	})

	asyncspec.It("returns at the first error in time, and leaves the rest running", func(ctx context.Context) {
		slow := taskAfter(ctx, time.Minute, 0, errOther)
		Expect(ErrOf(async.Gather(ctx, slow, taskAfter(ctx, time.Second, 0, ErrBoom)))).To(BeIdenticalTo(ErrBoom))
		Expect(elapsed(ctx)).To(Equal(time.Second))
		Expect(ErrOf(slow.Await(ctx))).To(BeIdenticalTo(errOther))
	})

	asyncspec.It("takes a cancelled input for an error", func(ctx context.Context) {
		ts := finishing(ctx, 1, 2)
		ts[1].Cancel()
		Expect(ErrOf(async.Gather(ctx, ts...))).To(MatchError(context.Canceled))
		Expect(elapsed(ctx)).To(BeZero())
	})

	asyncspec.It("mixes tasks, futures and types", func(ctx context.Context) {
		Expect(async.Gather[async.Awaitable[int]](ctx, settledFuture(ctx, 2), async.Go(ctx, one))).To(Equal([]int{2, 1}))
		n, s, err := gather.Gather2(ctx, async.Go(ctx, one), settledFuture(ctx, "s"))
		Expect([]any{n, s}, err).To(Equal([]any{1, "s"}))
		s, b, n, err := gather.Gather3(ctx, settledFuture(ctx, "t"), taskAfter(ctx, 1, true, nil), settledFuture(ctx, 3))
		Expect([]any{s, b, n}, err).To(Equal([]any{"t", true, 3}))
		_, _, _, err = gather.Gather3(ctx, async.NewFuture[int](ctx), settledFuture(ctx, ""), taskAfter(ctx, 1, true, ErrBoom))
		Expect(err).To(BeIdenticalTo(ErrBoom))
	})

	asyncspec.It("has a Settled that waits for all, whatever becomes of them", func(ctx context.Context) {
		ts := append(finishing(ctx, 2, 9), taskAfter(ctx, time.Second, 0, ErrBoom))
		ts[1].Cancel()
		Expect(gather.Settled(ctx, ts...)).To(Equal([]future.Result[int]{{Value: 2}, {Err: context.Canceled}, {Err: ErrBoom}}))
	})
})

var _ = Describe("Wait", func() {
	asyncspec.It("splits in argument order at the first to complete, or the last", func(ctx context.Context) {
		ts := finishing(ctx, 3, 1, 2, 1)
		done, pending, err := async.Wait(ctx, async.FirstCompleted, ts...)
		Expect(done, err).To(beHandles(ts[1], ts[3]))
		Expect(pending).To(beHandles(ts[0], ts[2]))
		done, pending, err = async.Wait(ctx, async.AllCompleted, ts...)
		Expect(done, err).To(beHandles(ts...))
		Expect(pending).To(BeEmpty())
	})

	asyncspec.It("passes over a cancellation on its way to the first error", func(ctx context.Context) {
		ts := append(finishing(ctx, 1, 8, 9), taskAfter(ctx, 2*time.Second, 0, ErrBoom))
		ts[1].Cancel()
		_, pending, err := async.Wait(ctx, async.FirstError, ts...)
		Expect(pending, err).To(beHandles(ts[2]))
		Expect(ts[3].Err()).To(MatchError(ErrBoom))
		done, _, err := async.Wait(ctx, async.FirstError, ts[:3]...)
		Expect(done, err).To(HaveLen(3))
	})

	asyncspec.It("has a Within for which running out is no error, though the end of ctx is", func(ctx context.Context) {
		ts := finishing(ctx, 9, 1)
		for _, d := range []time.Duration{2 * time.Second, 0, -time.Second} {
			done, pending, err := wait.Within(ctx, d, wait.AllCompleted, ts...)
			Expect(done, err).To(beHandles(ts[1]))
			Expect(pending).To(beHandles(ts[0]))
			Expect(elapsed(ctx)).To(Equal(2 * time.Second))
		}
		_, _, err := wait.Within(Ended(ctx), time.Second, wait.AllCompleted, ts...)
		Expect(err).To(MatchError(context.Canceled))
	})
})

var _ = Describe("AsCompleted", func() {
	asyncspec.It("keeps the order of completion while the body of the range awaits", func(ctx context.Context) {
		var got []int
		for t, err := range wait.AsCompleted(ctx, finishing(ctx, 4, 20, 1, 3, 2)...) {
			Expect(err).NotTo(HaveOccurred())
			v, _ := t.Result()
			got = append(got, v)
			Expect(async.Sleep(ctx, 2500*time.Millisecond)).To(Succeed())
		}
		Expect(got).To(Equal([]int{1, 2, 3, 4, 20}))
	})

	asyncspec.It("ends with ctx's error", func(ctx context.Context) {
		ts := finishing(ctx, 1, 8, 9)
		var errs []error
		_ = timeout.Do(ctx, 2*time.Second, func(ctx context.Context) error {
			for _, err := range wait.AsCompleted(ctx, ts...) {
				errs = append(errs, err)
			}
			return nil
		})
		Expect(errs).To(HaveExactElements(Succeed(), MatchError(context.DeadlineExceeded)))
	})

	asyncspec.It("leaves nothing behind at a break, and can be ranged over again", func(ctx context.Context) {
		ts := finishing(ctx, 2, 1)
		completed := wait.AsCompleted(ctx, ts...)
		for _, err := range completed {
			Expect(err).NotTo(HaveOccurred())
			break
		}
		Expect(async.Sleep(ctx, time.Minute)).To(Succeed())
		Expect(elapsed(ctx)).To(Equal(time.Minute + time.Second))
		var got []*async.Task[int]
		for t, err := range completed {
			Expect(err).NotTo(HaveOccurred())
			got = append(got, t)
		}
		Expect(got).To(beHandles(ts...))
	})
})
