package core_test

import (
	"context"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func expectEnded(ctx context.Context, err, cause error) {
	GinkgoHelper()
	Expect(ctx.Err()).To(BeIdenticalTo(err))
	Expect(ctx.Done()).To(BeClosed())
	Expect(context.Cause(ctx)).To(BeIdenticalTo(cause))
}

func expectLive(ctx context.Context) {
	GinkgoHelper()
	Expect(ctx.Err()).To(Succeed())
	Expect(context.Cause(ctx)).To(Succeed())
	Expect(ctx.Done()).NotTo(BeClosed())
}

// parkedTask starts a task, lets it park, and returns its ctx too.
func parkedTask(ctx context.Context) (t *async.Task[struct{}], own context.Context) {
	t = async.Spawn(ctx, func(ctx context.Context) error { own = ctx; return Forever(ctx) })
	Turns(ctx, 1)
	return t, own
}

var _ = Describe("Cancellation", func() {
	asyncspec.It("sticks: every later await fails too", func(ctx context.Context) {
		t := async.Spawn(ctx, func(ctx context.Context) error {
			for range 3 {
				Expect(Forever(ctx)).To(MatchError(context.Canceled))
				Expect(async.Sleep(ctx, time.Hour)).To(MatchError(context.Canceled))
			}
			return ctx.Err()
		})
		Turns(ctx, 1)
		t.Cancel()
		Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		Expect(elapsed(ctx)).To(BeZero())
	})

	DescribeTable("reaches an await through a derived ctx", func(derive func(context.Context) context.Context) {
		for _, run := range []func(func(context.Context), ...async.Option){Sim, Real} {
			run(func(ctx context.Context) {
				t := async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(derive(ctx), time.Hour) })
				Turns(ctx, 1)
				t.Cancel()
				Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
			})
		}
	},
		Entry("WithValue", func(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, 1) }),
		Entry("Bind", func(ctx context.Context) context.Context { return async.RunningLoop(ctx).Bind(ctx) }),
		Entry("WithTimeout of WithValue", func(ctx context.Context) context.Context {
			ctx, cancel := context.WithTimeout(context.WithValue(ctx, key{}, 1), time.Hour)
			DeferCleanup(cancel)
			return ctx
		}),
		Entry("a type of the user's", func(ctx context.Context) context.Context { return struct{ context.Context }{ctx} }),
	)

	asyncspec.It("obeys a standard deadline, with or without the loop in that ctx", func(ctx context.Context) {
		for _, parent := range []context.Context{ctx, background} {
			limited, cancel := context.WithTimeout(parent, time.Millisecond)
			Expect(ErrOf(async.NewFuture[int](ctx).Await(limited))).To(MatchError(context.DeadlineExceeded))
			cancel()
		}
		expectLive(ctx)
	}, asyncspec.Real())

	asyncspec.It("by an expired standard context leaves that context's deadline visible to a new task", func(ctx context.Context) {
		past := time.Now().Add(-time.Second)
		expired, cancel := context.WithDeadline(ctx, past)
		defer cancel()
		Expect(async.Go(expired, func(ctx context.Context) (time.Time, error) {
			deadline, _ := ctx.Deadline()
			return deadline, nil
		}).Await(ctx)).To(Equal(past))
	}, asyncspec.Real())

	asyncspec.It("obeys the ctx that it is given, not the task's own", func(ctx context.Context) {
		t := async.Spawn(ctx, func(own context.Context) error {
			Expect(async.Sleep(context.WithoutCancel(own), time.Second)).To(Succeed())
			Expect(async.Sleep(background, time.Second)).To(Succeed())
			return async.Sleep(ctx, time.Second)
		})
		t.Cancel()
		Expect(AwaitErr(ctx, t)).To(Succeed())
		Expect(elapsed(ctx)).To(Equal(3 * time.Second))

		other, otherCtx := parkedTask(ctx)
		async.RunningLoop(ctx).CallLater(time.Second, func() { other.Cancel() })
		Expect(async.Sleep(otherCtx, time.Hour)).To(MatchError(context.Canceled))
		Expect(elapsed(ctx)).To(Equal(4 * time.Second))
	})

	asyncspec.It("shows in Err, Done and Cause of everything below, before the loop runs again", func(ctx context.Context) {
		std, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		_, child := parkedTask(std)
		_, grandchild := parkedTask(context.WithValue(child, key{}, 1))
		expectLive(grandchild)
		cancel(ErrBoom)
		MustReceive(OnGoroutine(func() bool {
			expectEnded(grandchild, context.Canceled, ErrBoom)
			expectEnded(child, context.Canceled, ErrBoom)
			return true
		}))
	}, asyncspec.Real())

	asyncspec.It("keeps Err, Done and Cause in step for goroutines that race with it", func(ctx context.Context) {
		for range 200 {
			t, own := parkedTask(ctx)
			byErr := OnGoroutine(func() bool {
				for own.Err() == nil {
					runtime.Gosched()
				}
				expectEnded(own, context.Canceled, context.Canceled)
				return true
			})
			byDone := OnGoroutine(func() bool {
				<-own.Done()
				expectEnded(own, context.Canceled, context.Canceled)
				return true
			})
			runtime.Gosched()
			t.Cancel()
			Expect(MustReceive(byErr) && MustReceive(byDone)).To(BeTrue())
		}
	}, asyncspec.Real())

	asyncspec.It("keeps the first cause", func(ctx context.Context) {
		std, cancel := context.WithCancelCause(ctx)
		early, earlyCtx := parkedTask(std)
		late, lateCtx := parkedTask(std)
		early.Cancel()
		cancel(ErrBoom)
		late.Cancel()
		Turns(ctx, 2)
		expectEnded(earlyCtx, context.Canceled, context.Canceled)
		expectEnded(lateCtx, context.Canceled, ErrBoom)

		outer, cancelOuter := context.WithCancelCause(ctx)
		_ = timeout.Do(outer, time.Second, func(ctx context.Context) error {
			_ = Forever(ctx)
			cancelOuter(ErrBoom)
			expectEnded(ctx, context.DeadlineExceeded, context.DeadlineExceeded)
			return nil
		})
		cancelOuter(nil)
	})

	asyncspec.It("ends standard children in the same call, with the right error and no goroutine", func(ctx context.Context) {
		_ = timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			before := runtime.NumGoroutine()
			var children []context.Context
			for range 100 {
				child, cancel := context.WithCancel(context.WithValue(ctx, key{}, 1))
				defer cancel()
				children = append(children, child)
			}
			runtime.GC() // While a collection frees the stacks of dead goroutines, NumGoroutine counts them.
			Expect(runtime.NumGoroutine()).To(BeNumerically("<", before+50))
			_ = Forever(ctx)
			for _, child := range children {
				expectEnded(child, context.DeadlineExceeded, context.DeadlineExceeded)
			}
			return nil
		})
	})

	asyncspec.It("works with context.AfterFunc", func(ctx context.Context) {
		t, own := parkedTask(ctx)
		called := make(chan struct{})
		context.AfterFunc(own, func() { close(called) })
		Expect(context.AfterFunc(own, func() { close(called) })()).To(BeTrue())
		t.Cancel()
		MustReceive(called)
	}, asyncspec.Real())

	asyncspec.It("does not let a stale wait's ctx end the next wait", func(ctx context.Context) {
		for range 100 {
			std, cancel := context.WithCancel(ctx)
			Expect(async.Go(ctx, one).Await(std)).To(Equal(1))
			cancel()
			Expect(async.Sleep(ctx, time.Microsecond)).To(Succeed())
		}
	}, asyncspec.Real())

	asyncspec.It("never reuses a ctx that somebody may have kept", func(ctx context.Context) {
		var kept []context.Context
		keep := func(ctx context.Context) error {
			expectLive(ctx)
			for _, old := range kept {
				expectEnded(old, context.Canceled, context.Canceled)
			}
			kept = append(kept, ctx)
			return nil
		}
		for range 3 {
			Expect(AwaitErr(ctx, async.Spawn(ctx, keep))).To(Succeed())
			Expect(timeout.Do(ctx, time.Second, keep)).To(Succeed())
		}
	})

	asyncspec.It("passes values down through tasks, timeouts, shields and jobs", func(ctx context.Context) {
		read := func(ctx context.Context) (any, error) { return ctx.Value(key{}), ctx.Err() }
		ctx = context.WithValue(ctx, key{}, "value")
		Expect(async.Go(ctx, func(ctx context.Context) (any, error) {
			return async.Timeout(context.WithoutCancel(ctx), time.Second, func(ctx context.Context) (any, error) {
				return async.ToThread(ctx, read)
			})
		}).Await(ctx)).To(Equal("value"))
	})

	asyncspec.It("does nothing to a future whose constructor's ctx has ended", func(ctx context.Context) {
		std, cancel := context.WithCancel(ctx)
		before := async.NewFuture[int](std)
		cancel()
		Turns(ctx, 2)
		for _, f := range []*async.Future[int]{before, async.NewFuture[int](std)} {
			Expect(f.SetResult(1)).To(Succeed())
			Expect(f.Await(ctx)).To(Equal(1))
		}
	})

	It("ends Run's main with Run's ctx, and Run waits for it", func() {
		ctx, cancel := context.WithCancelCause(background)
		defer cancel(nil)
		Expect(async.Run(ctx, func(ctx context.Context) error {
			go cancel(errOther)
			Expect(Forever(ctx)).To(MatchError(context.Canceled))
			Expect(async.Sleep(context.WithoutCancel(ctx), time.Millisecond)).To(Succeed())
			return context.Cause(ctx)
		})).To(MatchError(errOther))
	})
})
