package selects_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
)

// picks selects n times among ready cases 0, 2 and 3, and returns those that happened. It calls between after each.
func picks(ctx context.Context, n int, between func()) (got []int) {
	idle, ch := holding(ctx), make(chan int)
	close(ch)
	for range n {
		Expect(async.Select(ctx,
			holding(ctx, 0).GetCase(into(&got)),
			idle.GetCase(neverGets),
			async.TimerCase(0, noting(&got, 2)),
			async.RecvCase(ch, func(int, bool) error { return noting(&got, 3)() }),
			async.RecvCase(make(chan int), neverGets),
		)).To(Succeed())
		between()
	}
	return got
}

var _ = Describe("Of several ready cases", func() {
	asyncspec.It("each has the same chance", func(ctx context.Context) {
		counts := map[int]int{}
		for _, v := range picks(ctx, 9000, func() {}) {
			counts[v]++
		}
		Expect(counts).To(And(HaveLen(3), HaveEach(BeNumerically("~", 3000, 400)))) // That is nine standard deviations.
	}, asyncspec.Real())

	asyncspec.It("a simulation takes one after the other, whatever other tasks and Selects do", func(ctx context.Context) {
		rotate := func(ctx context.Context) error {
			Expect(picks(ctx, 6, func() {
				Expect(async.Select(ctx, async.TimerCase(0, nothing), async.TimerCase(0, nothing))).To(Succeed())
				Turns(ctx, 1)
			})).To(BeElementOf([]int{0, 2, 3, 0, 2, 3}, []int{2, 3, 0, 2, 3, 0}, []int{3, 0, 2, 3, 0, 2}))
			return nil
		}
		ExpectSuccess(ctx, async.Spawn(ctx, rotate), async.Spawn(ctx, rotate), async.Spawn(ctx, rotate))
	})

	asyncspec.It("a simulation goes on rotating from one short task to the next", func(ctx context.Context) {
		var got []int
		for range 4 {
			ExpectSuccess(ctx, async.Spawn(ctx, selecting(async.TimerCase(0, noting(&got, 0)), async.TimerCase(0, noting(&got, 1)))))
		}
		Expect(got).To(Equal([]int{0, 1, 0, 1}))
	})

	It("a seed picks the same ones each time", func() {
		var runs [][]int
		for seed := range uint64(20) {
			var first, again []int
			Seeded(seed, func(ctx context.Context) { first = picks(ctx, 20, func() {}) })
			Seeded(seed, func(ctx context.Context) { again = picks(ctx, 20, func() {}) })
			Expect(again).To(Equal(first))
			runs = append(runs, first)
		}
		Expect(len(slices.CompactFunc(runs, slices.Equal))).To(BeNumerically(">", 5))
	})

	It("Explore finds a program that relies on the first, and names the pick", func() {
		var line string
		relies := func(ctx context.Context) error {
			urgent, routine := holding(ctx, 1), holding(ctx, 2)
			line = NextLine()
			return async.Select(ctx, urgent.GetCase(into(new([]int))), routine.GetCase(func(int, bool) error { return ErrBoom }))
		}
		Expect(RecordRun(relies).HasFailed).To(BeFalse())
		Expect(RecordExplore(50, relies).Fatal).To(ContainSubstring("main selected another ready case at " + line))
	})
})

var _ = Describe("A Select that waits", func() {
	const waitsFor = "async.Select for queue.Queue.GetCase, lock.Event.WaitCase, async.DoneCase"
	cases := func(ctx context.Context) []async.Case {
		return []async.Case{
			holding(ctx).GetCase(neverGets), {}, lock.NewEvent(ctx).WaitCase(never), async.DoneCase(async.NewFuture[int](ctx), never),
		}
	}

	It("lists its cases in a deadlock report", func() {
		Expect(RecordRun(func(ctx context.Context) error { return async.Select(ctx, cases(ctx)...) }).Fatal).To(ContainSubstring(waitsFor))
	})

	asyncspec.It("lists its cases in a snapshot, up to a limit", func(ctx context.Context) {
		worker := async.Spawn(ctx, Forever, async.Named("worker"))
		SpawnWaiting(ctx, selecting(append(cases(ctx), async.DoneCase(worker, nothing), async.TimerCase(time.Hour, never), async.RecvCase(make(chan int), neverGets))...))
		SpawnWaiting(ctx, selecting(slices.Repeat(cases(ctx), 100)...))
		Expect(Must(inspect.Snapshot(ctx, async.RunningLoop(ctx))).String()).To(And(
			ContainSubstring(waitsFor+", async.DoneCase(worker), async.TimerCase(1h0m0s), async.RecvCase(<-chan int)"),
			ContainSubstring(" and 292 more"),
		))
	}, asyncspec.Real())
})
