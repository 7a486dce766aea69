package simnet_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

var _ = Describe("A host's CallLater", func() {
	// tickEverySecond counts the ticks of a callback that schedules itself again. start gets the first call.
	tickEverySecond := func(ctx context.Context, h *simnet.Host, start func(context.Context, func())) *int {
		loop, ticks := async.RunningLoop(ctx), new(int)
		var arm func()
		arm = func() {
			loop.CallLater(time.Second, func() {
				*ticks++
				arm()
			})
		}
		ExpectSuccess(ctx, h.Spawn(func(ctx context.Context) error {
			start(ctx, arm)
			return nil
		}))
		return ticks
	}
	inTask := func(_ context.Context, arm func()) { arm() }

	DescribeTable("ends at the host's crash, and at no other's", func(start func(context.Context, func())) {
		EverySeed(func(ctx context.Context) {
			doomed := simnet.NewHost(ctx, "doomed")
			ticks, others := tickEverySecond(ctx, doomed, start), tickEverySecond(ctx, simnet.NewHost(ctx, "other"), start)
			Pause(ctx, 2500*ms)
			doomed.Crash()
			Pause(ctx, 3*time.Second)
			Expect([]int{*ticks, *others}).To(Equal([]int{2, 5}))
		})
	},
		Entry("from a task", inTask),
		Entry("from a CallSoon", func(ctx context.Context, arm func()) { async.RunningLoop(ctx).CallSoon(arm) }),
		Entry("from an OnDone", func(ctx context.Context, arm func()) {
			async.Spawn(ctx, Noop).OnDone(func(struct{}, error) { arm() })
		}),
		Entry("from a job", func(ctx context.Context, arm func()) {
			Must(async.ToThread(ctx, func(context.Context) (int, error) {
				arm()
				return 0, nil
			}))
		}),
	)

	It("waits for the end of the host's pause", InEverySeed(func(ctx context.Context) {
		h := simnet.NewHost(ctx, "n1")
		ticks := tickEverySecond(ctx, h, inTask)
		h.Pause(time.Minute)
		Pause(ctx, time.Minute-500*ms)
		Expect(*ticks).To(BeZero())
		Pause(ctx, time.Second)
		Expect(*ticks).To(Equal(1))
	}))
})

var _ = DescribeTable("A crash ends the delay", func(call func(context.Context, *threadpool.Pool) error) {
	delayed := 0
	asynctest.Explore(GinkgoT(), 300, func(ctx context.Context) error {
		pool := threadpool.New(1)
		defer pool.Close()
		h := simnet.NewHost(ctx, "n1")
		calling := h.Spawn(func(ctx context.Context) (err error) {
			for i := 0; i < 5 && err == nil; i++ {
				err = call(ctx, pool)
			}
			return err
		})
		// A seed may also hold up the default host's tasks, but never one of its callbacks.
		ended := async.NewFuture[time.Duration](ctx)
		async.RunningLoop(ctx).CallLater(time.Second, func() {
			if !calling.IsDone() {
				delayed++
			}
			h.Crash()
			elapsed := Stopwatch(ctx)
			calling.OnDone(func(struct{}, error) { _ = ended.SetResult(elapsed()) })
		})
		Expect(ended.Await(ctx)).To(BeNumerically("<", 10*ms))
		return nil
	}, asynctest.MaxDelay(30*time.Minute))
	Expect(delayed).To(BeNumerically(">", 10))
},
	Entry("of a job", func(ctx context.Context, _ *threadpool.Pool) error {
		return ErrOf(async.ToThread(ctx, func(context.Context) (int, error) { return 0, nil }))
	}),
	Entry("of a job in a pool of the program's", func(ctx context.Context, pool *threadpool.Pool) error {
		return AwaitErr(context.WithoutCancel(ctx), threadpool.Submit(ctx, pool, func(context.Context) (int, error) { return 0, nil }))
	}),
	Entry("of a file call", func(ctx context.Context, _ *threadpool.Pool) error { return ErrOf(file.Stat(ctx, "/")) }),
)
