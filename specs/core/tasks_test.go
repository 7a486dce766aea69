package core_test

import (
	"context"
	"runtime"
	"time"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/future"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
)

var _ = Describe("A future", func() {
	It("is pending until it is set, and then has its value", InSim(func(ctx context.Context) {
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
	}))

	It("gives every waiter its error, unchanged", InSim(func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		a, b := async.Go(ctx, f.Await), async.Go(ctx, f.Await)
		Turns(ctx, 1)
		Expect(f.SetError(ErrBoom)).To(Succeed())
		Expect(ErrOf(a.Await(ctx))).To(BeIdenticalTo(ErrBoom))
		Expect(ErrOf(b.Await(ctx))).To(BeIdenticalTo(ErrBoom))
		Expect(f.Done()).To(BeClosed())
		Expect(f.Cancelled()).To(BeFalse())
	}))

	It("can be cancelled once", InSim(func(ctx context.Context) {
		f := async.NewFuture[int](ctx)
		Expect(f.Cancel()).To(BeTrue())
		Expect(f.Cancel()).To(BeFalse())
		Expect(f.Cancelled()).To(BeTrue())
		Expect(ErrOf(f.Await(ctx))).To(MatchError(context.Canceled))
	}))

	It("does not call a callback that was removed, even once it is queued", InSim(func(ctx context.Context) {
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
	}))
})

var _ = Describe("A task", func() {
	It("goes from pending through running and suspended to done", InSim(func(ctx context.Context) {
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
	}))

	It("gives both the value and the error that its function returned", InSim(func(ctx context.Context) {
		v, err := taskAfter(ctx, 0, 7, ErrBoom).Await(ctx)
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(v).To(Equal(7))
	}))
})

var _ = Describe("Rule 6: an accepted task's body", func() {
	It("runs although it is cancelled first, or started on an ended ctx", InSim(func(ctx context.Context) {
		var j journal
		body := func(ctx context.Context) error { defer j.add("deferred"); return ctx.Err() }
		cancelled, stillborn := async.Spawn(ctx, body), async.Spawn(Ended(ctx), body)
		Expect(cancelled.Cancel()).To(BeTrue())
		Expect(cancelled.IsDone() || stillborn.IsDone()).To(BeFalse())
		Turns(ctx, 1)
		Expect(j).To(HaveLen(2))
		Expect(cancelled.Cancelled() && stillborn.Cancelled()).To(BeTrue())
	}))

	It("decides when the task is done, and how", InSim(func(ctx context.Context) {
		t := async.Go(ctx, func(ctx context.Context) (int, error) {
			return 7, async.Shield(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Minute) })
		})
		Turns(ctx, 1)
		Expect(t.Cancel()).To(BeTrue())
		Expect(t.Await(ctx)).To(Equal(7))
		Expect(t.Cancelled()).To(BeFalse())
		Expect(elapsed(ctx)).To(Equal(time.Minute))
	}))
})

var _ = Describe("Rule 7: the end of a ctx", func() {
	same := func(ctx context.Context) context.Context { return ctx }
	valued := func(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, 1) }

	// orphan returns a parked task whose parent task has returned, and the ctx of each.
	orphan := func(ctx context.Context, derive func(context.Context) context.Context) (t *async.Task[struct{}], own, parent context.Context) {
		Expect(AwaitErr(ctx, async.Spawn(ctx, func(ctx context.Context) error {
			parent = ctx
			t, own = parkedTask(derive(ctx))
			return nil
		}))).To(Succeed())
		Turns(ctx, 2)
		return t, own, parent
	}

	for name, derive := range map[string]func(context.Context) context.Context{"its ctx": same, "a WithValue of it": valued} {
		It("comes when its task returns, while tasks on "+name+" live on under the parent", InSim(func(ctx context.Context) {
			grandparent, grandparentCtx := parkedTask(ctx)
			t, own, parent := orphan(grandparentCtx, derive)
			expectEnded(parent, context.Canceled, context.Canceled)
			expectLive(own)
			std, cancel := context.WithCancel(own)
			defer cancel()
			expectLive(std)
			grandparent.Cancel()
			expectEnded(std, context.Canceled, context.Canceled)
			Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		}))

		It("lets go of a finished task, though one on "+name+" lives on", InSim(func(ctx context.Context) {
			var child *async.Task[struct{}]
			result := func() weak.Pointer[[64]byte] {
				payload, err := async.Go(ctx, func(ctx context.Context) (*[64]byte, error) {
					child, _ = parkedTask(derive(ctx))
					return new([64]byte), nil
				}).Await(ctx)
				Expect(err).NotTo(HaveOccurred())
				return weak.Make(payload)
			}()
			runtime.GC()
			Expect(result.Value()).To(BeNil())
			Expect(child.IsDone()).To(BeFalse())
		}))
	}

	It("reaches a task on a standard child of a task that returns", InSim(func(ctx context.Context) {
		t, _, _ := orphan(ctx, func(ctx context.Context) context.Context {
			ctx, cancel := context.WithCancel(ctx)
			DeferCleanup(cancel)
			return ctx
		})
		Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
	}))

	It("reaches an orphan through the Timeout that its parent ran under", InSim(func(ctx context.Context) {
		_ = timeout.Do(ctx, time.Second, func(limited context.Context) error {
			t, _, _ := orphan(limited, same)
			Expect(AwaitErr(ctx, t)).To(MatchError(context.DeadlineExceeded))
			return nil
		})
	}))

	It("leaves the other orphans of a task with no parent alone", func() {
		NewSimRig().Run(func(ctx context.Context) {
			var a, b *async.Task[struct{}]
			var bCtx context.Context
			Expect(AwaitErr(ctx, async.Spawn(context.WithoutCancel(ctx), func(ctx context.Context) error {
				a, _ = parkedTask(ctx)
				b, bCtx = parkedTask(ctx)
				return nil
			}))).To(Succeed())
			below, _ := parkedTask(bCtx)
			a.Cancel()
			Expect(AwaitErr(ctx, a)).To(MatchError(context.Canceled))
			expectLive(bCtx)
			b.Cancel()
			Expect(AwaitErr(ctx, below)).To(MatchError(context.Canceled))
		})
	})

	It("comes when a Timeout exits, even by a panic, and cancels what runs under it", InSim(func(ctx context.Context) {
		var a, b *async.Task[struct{}]
		Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error { a, _ = parkedTask(ctx); return nil })).To(Succeed())
		Expect(func() {
			_ = timeout.Do(ctx, time.Hour, func(ctx context.Context) error { b, _ = parkedTask(ctx); panic("up") })
		}).To(PanicWith("up"))
		Turns(ctx, 1)
		Expect(a.Cancelled() && b.Cancelled()).To(BeTrue())
		expectLive(ctx)
	}))

	It("does not come when a Scope or a Shield exits", InSim(func(ctx context.Context) {
		for _, enter := range []func(context.Context, func(context.Context) error) error{async.Scope, async.Shield} {
			var t *async.Task[int]
			Expect(enter(ctx, func(ctx context.Context) error { t = taskAfter(ctx, time.Second, 1, nil); return ErrBoom })).
				To(BeIdenticalTo(ErrBoom))
			Expect(t.Await(ctx)).To(Equal(1))
		}
	}))

	It("reaches a detached task only through its own Cancel or the loop's Close", func() {
		r := NewSimRig()
		var kept *async.Task[struct{}]
		r.Run(func(ctx context.Context) {
			parent, parentCtx := parkedTask(ctx)
			t, own := parkedTask(context.WithoutCancel(parentCtx))
			kept, _ = parkedTask(context.WithoutCancel(parentCtx))
			parent.Cancel()
			Turns(ctx, 2)
			expectLive(own)
			t.Cancel()
			Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		})
		Expect(kept.IsDone()).To(BeFalse())
		Expect(r.Close()).To(Succeed())
		Expect(kept.Cancelled()).To(BeTrue())
	})

	It("reaches the bottom of a deep tree in one turn", InSim(func(ctx context.Context) {
		top, own := parkedTask(ctx)
		bottom := top
		for range 1000 {
			bottom, own = parkedTask(own)
		}
		top.Cancel()
		Turns(ctx, 1)
		Expect(bottom.Cancelled()).To(BeTrue())
	}))
})

var _ = Describe("Timeout", func() {
	It("runs its function in the caller, and returns its result unchanged, even a late one", InSim(func(ctx context.Context) {
		Expect(async.Timeout(ctx, time.Second, func(ctx context.Context) (int, error) {
			Expect(Forever(ctx)).To(BeIdenticalTo(context.DeadlineExceeded))
			return 7, nil
		})).To(Equal(7))
		Expect(elapsed(ctx)).To(Equal(time.Second))
	}))

	It("gives its function an ended ctx if the time is up already", InSim(func(ctx context.Context) {
		check := func(ctx context.Context) (int, error) { return 0, ctx.Err() }
		for _, d := range []time.Duration{0, -1, -1 << 63} {
			Expect(ErrOf(async.Timeout(ctx, d, check))).To(MatchError(context.DeadlineExceeded))
		}
		for _, t := range []time.Time{async.Now(ctx), {}} {
			Expect(ErrOf(timeout.At(ctx, t, check))).To(MatchError(context.DeadlineExceeded))
		}
	}))

	It("ends at the earlier of nested deadlines, and an inner one leaves the outer alone", InSim(func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Minute, func(ctx context.Context) error {
			Expect(timeout.Do(ctx, time.Second, Forever)).To(MatchError(context.DeadlineExceeded))
			expectLive(ctx)
			return ErrOf(timeout.At(ctx, simStart.Add(time.Hour), async.NewFuture[int](ctx).Await))
		})).To(MatchError(context.DeadlineExceeded))
		Expect(elapsed(ctx)).To(Equal(time.Minute))
	}))

	It("is on the real clock for a goroutine whose ctx names no loop", func() {
		at := time.Now().Add(time.Millisecond)
		Expect(timeout.At(background, at, func(ctx context.Context) (time.Time, error) {
			MustReceive(ctx.Done())
			Expect(ctx.Err()).To(MatchError(context.DeadlineExceeded))
			deadline, _ := ctx.Deadline()
			return deadline, nil
		})).To(Equal(at))
	})

	It("bounds a shielded clean-up", InSim(func(ctx context.Context) {
		Expect(async.Shield(Ended(ctx), func(ctx context.Context) error { return timeout.Do(ctx, time.Second, Forever) })).
			To(MatchError(context.DeadlineExceeded))
	}))
})
