package bubble_test

import (
	"context"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Jobs that call a loop in the same turn", func() {
	const seeds, jobs, callsEach = 200, 4, 5

	// A call is made by each job. It is prepared by a task, with a ctx that names the loop to be called.
	type call = func(context.Context)
	put := func(ctx context.Context) call {
		q := queue.New[int](ctx, queue.Unbounded)
		return func(ctx context.Context) { Expect(q.Put(ctx, 0)).To(Succeed()) }
	}
	putAndGet := func(ctx context.Context) call {
		q := queue.New[int](ctx, 1)
		return func(ctx context.Context) {
			Expect(q.Put(ctx, 0)).To(Succeed())
			Must(q.Get(ctx))
		}
	}
	onAnotherLoop := func(ctx context.Context) call { return put(Must(async.Start(ctx)).Bind(ctx)) }

	// orders returns, for each seed, the order in which the jobs came back from their calls.
	orders := func(prepare func(context.Context) call) (bySeed [][]int) {
		asynctest.Explore(GinkgoT(), seeds, Infallible(func(ctx context.Context) {
			var mu sync.Mutex
			var order []int
			var joins []func()
			call := prepare(ctx)
			for job := range jobs {
				joins = append(joins, Beside(ctx, func() {
					for range callsEach {
						call(ctx)
						mu.Lock()
						order = append(order, job)
						mu.Unlock()
					}
				}))
			}
			for _, join := range joins {
				join()
			}
			bySeed = append(bySeed, order)
		}), WithGoroutines())
		return bySeed
	}

	DescribeTable("go on one at a time, so that a seed gives the same order twice", func(prepare func(context.Context) call) {
		first, again := orders(prepare), orders(prepare)
		Expect(first).To(HaveLen(seeds))
		for seed := range first {
			Expect(again[seed]).To(HaveLen(jobs*callsEach), "seed %d", seed+1)
			Expect(again[seed]).To(Equal(first[seed]), "seed %d", seed+1)
		}
	},
		Entry("with a Put that need not wait", put),
		Entry("with a Put and a Get that may wait", putAndGet),
		Entry("with a Put on a loop that has been started", onAnotherLoop),
	)
})
