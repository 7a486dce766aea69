package core_test

import (
	"context"
	"runtime"
	"time"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("The end of a ctx", func() {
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
		It("comes when its task returns, while tasks on "+name+" live on under the parent", func() {
			Sim(func(ctx context.Context) {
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
			})
		})

		It("lets go of a finished task, though one on "+name+" lives on", func() {
			Sim(func(ctx context.Context) {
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
			})
		})
	}

	It("reaches a task on a standard child of a task that returns", func() {
		Sim(func(ctx context.Context) {
			t, _, _ := orphan(ctx, func(ctx context.Context) context.Context {
				ctx, cancel := context.WithCancel(ctx)
				DeferCleanup(cancel)
				return ctx
			})
			Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		})
	})

	It("reaches an orphan through the Timeout that its parent ran under", func() {
		Sim(func(ctx context.Context) {
			_ = timeout.Do(ctx, time.Second, func(limited context.Context) error {
				t, _, _ := orphan(limited, same)
				Expect(AwaitErr(ctx, t)).To(MatchError(context.DeadlineExceeded))
				return nil
			})
		})
	})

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

	It("comes when a Timeout exits, even by a panic, and cancels what runs under it", func() {
		Sim(func(ctx context.Context) {
			var a, b *async.Task[struct{}]
			Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error { a, _ = parkedTask(ctx); return nil })).To(Succeed())
			Expect(func() {
				_ = timeout.Do(ctx, time.Hour, func(ctx context.Context) error { b, _ = parkedTask(ctx); panic("up") })
			}).To(PanicWith("up"))
			Turns(ctx, 1)
			Expect(a.Cancelled() && b.Cancelled()).To(BeTrue())
			expectLive(ctx)
		})
	})

	It("does not come when a Scope or a Shield exits", func() {
		Sim(func(ctx context.Context) {
			for _, enter := range []func(context.Context, func(context.Context) error) error{async.Scope, async.Shield} {
				var t *async.Task[int]
				Expect(enter(ctx, func(ctx context.Context) error { t = taskAfter(ctx, time.Second, 1, nil); return ErrBoom })).
					To(BeIdenticalTo(ErrBoom))
				Expect(t.Await(ctx)).To(Equal(1))
			}
		})
	})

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

	It("reaches the bottom of a deep tree in one turn", func() {
		Sim(func(ctx context.Context) {
			top, own := parkedTask(ctx)
			bottom := top
			for range 1000 {
				bottom, own = parkedTask(own)
			}
			top.Cancel()
			Turns(ctx, 1)
			Expect(bottom.Cancelled()).To(BeTrue())
		})
	})
})
