package core_test

import (
	"context"
	"iter"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
)

// pull returns the error of call, which it makes in an iterator under iter.Pull.
func pull(call func() error) error {
	next, stop := iter.Pull(func(yield func(error) bool) { yield(call()) })
	defer stop()
	err, _ := next()
	return err
}

var _ = Describe("An await under iter.Pull", func() {
	asyncspec.It("fails in a task, names the cure and takes nothing", func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		q.TryPut(7)
		next, stop := iter.Pull2(q.All(ctx))
		defer stop()
		_, err, _ := next()
		Expect(err).To(MatchError(async.ErrOffLoop))
		Expect(err).To(ExplainCure("queue.Queue.Get", "range over the iterator"))
		Expect(q.Len()).To(Equal(1))
	}, asyncspec.Real())

	DescribeTable("fails whichever call needs the loop that the task holds", func(call func(context.Context, *async.Task[struct{}]) error) {
		Real(func(ctx context.Context) {
			t := async.Spawn(ctx, Forever)
			Expect(pull(func() error { return call(ctx, t) })).To(MatchError(ContainSubstring("iter.Pull")))
			Expect(pull(func() error { return pull(func() error { return call(ctx, t) }) })).To(MatchError(async.ErrOffLoop))
		})
	},
		Entry("Await", func(ctx context.Context, t *async.Task[struct{}]) error { return AwaitErr(ctx, t) }),
		Entry("Gather", func(ctx context.Context, t *async.Task[struct{}]) error { return ErrOf(gather.Gather(ctx, t)) }),
		Entry("Select", func(ctx context.Context, t *async.Task[struct{}]) error {
			return async.Select(ctx, async.DoneCase(t, t.Err))
		}),
		Entry("ToThread", func(ctx context.Context, _ *async.Task[struct{}]) error {
			return ErrOf(async.ToThread(ctx, func(context.Context) (int, error) { return 0, nil }))
		}),
		Entry("WithGroup", func(ctx context.Context, _ *async.Task[struct{}]) error {
			return task.WithGroup(ctx, func(context.Context, *task.Group) error { return nil })
		}),
		Entry("Close", func(ctx context.Context, _ *async.Task[struct{}]) error { return async.RunningLoop(ctx).Close() }),
	)

	It("fails in a task if it waits for virtual time", func() {
		Sim(func(ctx context.Context) {
			timer := async.TimerCase(time.Second, func() error { return nil })
			Expect(pull(func() error { return async.Select(ctx, timer) })).To(ExplainCure("async.Select", "range over the iterator"))
			Expect(pull(func() error { return async.Sleep(ctx, time.Second) })).To(ExplainCure("async.Sleep", "range over the iterator"))
		})
	})

	It("works on a goroutine, even while a task holds the loop", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, 1)
		release := HoldLoop(ctx)
		put := OnGoroutine(func() error { return pull(func() error { return q.Put(ctx, 7) }) })
		Consistently(put).ShouldNot(Receive())
		release()
		Expect(MustReceive(put)).To(Succeed())
	})
})
