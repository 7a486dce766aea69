package core_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/future"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
)

var _ = Describe("A future", func() {
	asyncspec.It("is pending until it is set, and then has its value", func(ctx context.Context) {
		f := async.NewFuture[string](ctx)
		done := f.Done()
		Expect(ErrOf(f.Result())).To(MatchError(future.ErrPending))
		Expect(f.Err()).To(Succeed())
		Expect(f.IsDone()).To(BeFalse())
		Expect(done).NotTo(BeClosed())
		Expect(f.SetResult("v")).To(Succeed())
		Expect(done).To(BeClosed())
		Expect(f.Result()).To(Equal("v"))
		Expect(f.Cancel() || f.Cancelled()).To(BeFalse())
	})

	asyncspec.It("gives every waiter its error, unchanged", func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		a, b := async.Go(ctx, f.Await), async.Go(ctx, f.Await)
		Turns(ctx, 1)
		Expect(f.SetError(ErrBoom)).To(Succeed())
		Expect(ErrOf(a.Await(ctx))).To(BeIdenticalTo(ErrBoom))
		Expect(ErrOf(b.Await(ctx))).To(BeIdenticalTo(ErrBoom))
		Expect(f.Done()).To(BeClosed())
		Expect(f.Cancelled()).To(BeFalse())
	})

	asyncspec.It("can be cancelled once", func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		Expect(f.Cancel()).To(BeTrue())
		Expect(f.Cancel()).To(BeFalse())
		Expect(f.Cancelled()).To(BeTrue())
		Expect(ErrOf(f.Await(ctx))).To(MatchError(context.Canceled))
	})

	asyncspec.It("does not call a callback that was removed, even once it is queued", func(ctx context.Context) {
		f, j := async.NewFuture[int](ctx), journal{}
		early := f.OnDone(func(int, error) { j.add("early") })
		queued := f.OnDone(func(int, error) { j.add("queued") })
		late := f.OnDone(func(v int, err error) { Expect(v, err).To(Equal(7)); j.add("late") })
		Expect(early()).To(BeTrue())
		Expect(f.SetResult(7)).To(Succeed())
		Expect(queued()).To(BeTrue())
		Turns(ctx, 1)
		Expect(early() || late()).To(BeFalse())
		Expect(j).To(HaveExactElements("late"))
	})
})

var _ = Describe("A task", func() {
	asyncspec.It("goes from pending through running and suspended to done", func(ctx context.Context) {
		var t *async.Task[struct{}]
		t = async.Spawn(ctx, func(ctx context.Context) error {
			Expect(t.State()).To(Equal(task.Running))
			Turns(ctx, 2)
			Expect(MustReceive(OnGoroutine(t.State))).To(Equal(task.Running))
			return nil
		}, async.Named("worker"))
		Expect(t.Name()).To(Equal("worker"))
		Expect(t.State()).To(Equal(task.Pending))
		Turns(ctx, 1)
		Expect(t.State()).To(Equal(task.Suspended))
		Expect(ErrOf(t.Result())).To(MatchError(future.ErrPending))
		Expect(AwaitErr(ctx, t)).To(Succeed())
		Expect(t.State()).To(Equal(task.Done))
		Expect(t.Cancel()).To(BeFalse())
	})

	asyncspec.It("gives both the value and the error that its function returned", func(ctx context.Context) {
		v, err := taskAfter(ctx, 0, 7, ErrBoom).Await(ctx)
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(v).To(Equal(7))
	})
})

var _ = Describe("An accepted task's body", func() {
	asyncspec.It("runs although it is cancelled first, or started on an ended ctx", func(ctx context.Context) {
		var j journal
		body := func(ctx context.Context) error { defer j.add("deferred"); return ctx.Err() }
		cancelled, stillborn := async.Spawn(ctx, body), async.Spawn(Ended(ctx), body)
		Expect(cancelled.Cancel()).To(BeTrue())
		Expect(cancelled.IsDone() || stillborn.IsDone()).To(BeFalse())
		Turns(ctx, 1)
		Expect(j).To(HaveLen(2))
		Expect(cancelled.Cancelled() && stillborn.Cancelled()).To(BeTrue())
	})

	asyncspec.It("decides when the task is done, and how", func(ctx context.Context) {
		t := async.Go(ctx, func(ctx context.Context) (int, error) {
			return 7, async.Shield(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Minute) })
		})
		Turns(ctx, 1)
		Expect(t.Cancel()).To(BeTrue())
		Expect(t.Await(ctx)).To(Equal(7))
		Expect(t.Cancelled()).To(BeFalse())
		Expect(elapsed(ctx)).To(Equal(time.Minute))
	})
})
