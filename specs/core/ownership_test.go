package core_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("A call cancels and waits for only what it started:", func() {
	for name, watch := range watchers {
		asyncspec.It(name+" leaves what it watches alone when its ctx ends", func(ctx context.Context) {
			f := async.NewFuture[int](ctx)
			Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error { return watch(ctx, f) })).
				To(MatchError(context.DeadlineExceeded))
			Expect(f.SetResult(1)).To(Succeed())
		})
	}

	asyncspec.It("Timeout of a task's Await leaves the task running", func(ctx context.Context) {
		t := taskAfter(ctx, time.Minute, 1, nil)
		Expect(ErrOf(async.Timeout(ctx, time.Second, t.Await))).To(MatchError(context.DeadlineExceeded))
		Expect(t.Await(ctx)).To(Equal(1))
	})

	asyncspec.It("Timeout returns only after a clean-up that yields twice and fails, with that error", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			Expect(Forever(ctx)).To(MatchError(context.DeadlineExceeded))
			Turns(ctx, 2)
			return ErrBoom
		})).To(BeIdenticalTo(ErrBoom))
	})

	for name, offload := range map[string]func(context.Context, func(context.Context) (int, error)) (int, error){
		"ToThread": async.ToThread[int], "ToGoroutine": async.ToGoroutine[int],
	} {
		asyncspec.It(name+" cancels its function, and returns only when that has", func(ctx context.Context) {
			std, cancel := context.WithCancel(ctx)
			defer cancel()
			Expect(offload(std, func(ctx context.Context) (int, error) {
				async.RunningLoop(ctx).CallSoon(cancel)
				<-ctx.Done()
				time.Sleep(5 * time.Millisecond)
				return 7, nil
			})).To(Equal(7))
		}, asyncspec.Real())

		asyncspec.It(name+" runs nothing under an ended ctx", func(ctx context.Context) {
			Expect(ErrOf(offload(Ended(ctx), one))).To(MatchError(context.Canceled))
		}, asyncspec.Real())
	}
})
