package core_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("When a task returns, a call that somebody else is making on its ctx", func() {
	offloaded := func(body Proc) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) { return 0, body(ctx) }
	}
	calls := map[string]func(context.Context, Proc) error{
		"Timeout": func(ctx context.Context, body Proc) error { return timeout.Do(ctx, time.Hour, body) },
		"Timeout on a WithValue": func(ctx context.Context, body Proc) error {
			return timeout.Do(context.WithValue(ctx, key{}, 1), time.Hour, body)
		},
		"WithGroup": func(ctx context.Context, body Proc) error {
			return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error { g.Spawn(body); return nil })
		},
		"ToThread":    func(ctx context.Context, body Proc) error { return ErrOf(async.ToThread(ctx, offloaded(body))) },
		"ToGoroutine": func(ctx context.Context, body Proc) error { return ErrOf(async.ToGoroutine(ctx, offloaded(body))) },
	}
	callers := map[string]func(loop context.Context, call func() error) <-chan error{
		"a goroutine": func(_ context.Context, call func() error) <-chan error { return OnGoroutine(call) },
		"another task": func(loop context.Context, call func() error) <-chan error {
			result := make(chan error, 1)
			async.Spawn(loop, func(context.Context) error { result <- call(); return nil })
			return result
		},
	}

	for callName, call := range calls {
		for callerName, start := range callers {
			asyncspec.It("is cancelled, unlike the tasks around it: "+callName+" in "+callerName, func(ctx context.Context) {
				var result <-chan error
				var inner, before, after context.Context
				Expect(AwaitErr(ctx, async.Spawn(ctx, func(lent context.Context) (err error) {
					_, before = parkedTask(lent)
					entered := async.NewFuture[context.Context](ctx)
					result = start(ctx, func() error {
						return call(lent, func(ctx context.Context) error { _ = entered.SetResult(ctx); return Forever(ctx) })
					})
					inner, err = entered.Await(ctx)
					_, after = parkedTask(lent)
					return err
				}))).To(Succeed())
				expectEnded(inner, context.Canceled, context.Canceled)
				expectLive(before)
				expectLive(after)
				err, _, _ := async.Recv(ctx, result)
				Expect(err).To(MatchError(context.Canceled))
			}, asyncspec.Real())
		}
	}

	asyncspec.It("takes nothing afterwards, and gives that ctx's error", func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		var result <-chan error
		Expect(AwaitErr(ctx, async.Spawn(ctx, func(lent context.Context) error {
			result = OnGoroutine(func() error { return ErrOf(q.Get(lent)) })
			return async.Sleep(lent, 2*time.Millisecond) // the Get fails either way, but is waiting by now
		}))).To(Succeed())
		Expect(q.TryPut(1)).To(BeTrue())
		err, _, _ := async.Recv(ctx, result)
		Expect(err).To(MatchError(context.Canceled))
		Expect(q.Len()).To(Equal(1))
	}, asyncspec.Real())
})
