package core_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = DescribeTableSubtree("A future that is awaited under a standard ctx", func(await func(context.Context, *async.Future[int]) error) {
	// outcome has a goroutine act while a task awaits and the loop is held, so that the loop hears of all of it at once.
	outcome := func(act func(cancel func(), f *async.Future[int])) (err error) {
		Real(func(ctx context.Context) {
			standard, cancel := context.WithCancel(ctx)
			defer cancel()
			f := async.NewFuture[int](ctx)
			waiter := async.Spawn(ctx, func(context.Context) error {
				err = await(standard, f)
				return nil
			})
			Turns(ctx, 2)
			MustReceive(OnGoroutine(func() bool {
				act(cancel, f)
				return true
			}))
			ExpectSuccess(ctx, waiter)
		})
		return err
	}

	It("gives the ctx's error if a goroutine cancels and then sets it", func() {
		for range 50 {
			Expect(outcome(func(cancel func(), f *async.Future[int]) {
				cancel()
				Expect(f.SetResult(1)).To(Succeed())
			})).To(MatchError(context.Canceled))
		}
	})

	It("gives the result if a goroutine sets it and then cancels", func() {
		for range 50 {
			Expect(outcome(func(cancel func(), f *async.Future[int]) {
				Expect(f.SetResult(1)).To(Succeed())
				cancel()
			})).To(Succeed())
		}
	})
},
	Entry("by Await", func(ctx context.Context, f *async.Future[int]) error { return AwaitErr(ctx, f) }),
	Entry("by Gather", func(ctx context.Context, f *async.Future[int]) error { return ErrOf(gather.Gather(ctx, f)) }),
)
