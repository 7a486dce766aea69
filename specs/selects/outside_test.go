package selects_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
)

var _ = DescribeTableSubtree("Select off the loop",
	func(offLoop func(func(context.Context))) {
		soon := func(ctx context.Context, fn func()) { async.RunningLoop(ctx).CallLater(5*time.Millisecond, fn) }

		It("waits for each kind of case, and calls its function in the caller", func() {
			_, loopCtx := NewRunningLoop()
			offLoop(func(ctx context.Context) {
				var got []int
				q, f, ch := queue.New[int](loopCtx, 1), async.NewFuture[int](loopCtx), make(chan int, 1)
				get := q.GetCase(func(v int, ok bool) error {
					Expect(func() { q.Len() }).To(PanicWith(MatchError(async.ErrOffLoop)))
					return into(&got)(v, ok)
				})
				cases := []async.Case{get, async.RecvCase(ch, into(&got)), async.DoneCase(f, noting(&got, 5))}
				soon(loopCtx, func() { q.TryPut(1) })
				Expect(async.Select(ctx, cases...)).To(Succeed())
				soon(loopCtx, func() { ch <- 2 })
				Expect(async.Select(ctx, cases...)).To(Succeed())
				Expect(async.Select(ctx, append(cases, async.TimerCase(time.Millisecond, noting(&got, 3)))...)).To(Succeed())
				Expect(async.Select(ctx, append(cases, async.DefaultCase(noting(&got, 4)))...)).To(Succeed())
				Expect(timeout.Do(ctx, time.Millisecond, selecting(cases...))).To(MatchError(context.DeadlineExceeded))
				soon(loopCtx, func() { f.Cancel() })
				Expect(async.Select(ctx, cases...)).To(Succeed())
				Expect(async.Select(ctx, q.PutCase(0, nothing))).To(Succeed())
				soon(loopCtx, func() { q.TryGet() })
				Expect(async.Select(ctx, q.PutCase(6, nothing))).To(Succeed())
				Expect(async.Select(ctx, get, async.DefaultCase(never))).To(Succeed())
				Expect(got).To(Equal([]int{1, 2, 3, 4, 5, 6}))
			})
		})

		It("refuses an event, as Wait does", func() {
			_, loopCtx := NewRunningLoop()
			offLoop(func(ctx context.Context) {
				Expect(async.Select(ctx, lock.NewEvent(loopCtx).WaitCase(never))).To(Explain("lock.Event.WaitCase", async.ErrOffLoop))
			})
		})

		It("passes on the wake-up that it does not use", func() {
			_, loopCtx := NewRunningLoop()
			for range 10 {
				a, b := queue.New[int](loopCtx, 1), queue.New[int](loopCtx, 1)
				var first, second []int
				other := async.Spawn(loopCtx, func(ctx context.Context) error {
					LetOthersRun(ctx) // By now the other Select is likely to be ahead of this one at both queues.
					async.RunningLoop(ctx).CallSoon(func() {
						a.TryPut(1)
						b.TryPut(2)
					})
					return timeout.Do(ctx, 10*time.Second, selecting(a.GetCase(into(&second)), b.GetCase(into(&second))))
				})
				offLoop(func(ctx context.Context) {
					Expect(async.Select(ctx, a.GetCase(into(&first)), b.GetCase(into(&first)))).To(Succeed())
				})
				ExpectSuccess(loopCtx, other)
				Expect(append(first, second...)).To(ConsistOf(1, 2))
			}
		})

		It("fills a queue before its loop runs, drains it after the close, and then fails", func() {
			loop, loopCtx := NewLoop()
			offLoop(func(ctx context.Context) {
				var got []int
				q := queue.New[int](loopCtx, 2)
				Expect(async.Select(ctx, q.PutCase(1, nothing))).To(Succeed())
				Expect(loop.Close()).To(Succeed())
				Expect(async.Select(ctx, q.PutCase(2, never))).To(MatchError(async.ErrClosed))
				Expect(async.Select(ctx, q.GetCase(into(&got)))).To(Succeed())
				Expect(async.Select(ctx, q.GetCase(neverGets))).To(Explain("async.Select", async.ErrClosed))
				Expect(got).To(Equal([]int{1}))
			})
		})

		It("fails if the loop closes while it waits", func() {
			loop, loopCtx := NewRunningLoop()
			offLoop(func(ctx context.Context) {
				soon(loopCtx, func() { _ = loop.Close() })
				Expect(async.Select(ctx, queue.New[int](loopCtx, 1).GetCase(neverGets))).To(MatchError(async.ErrClosed))
			})
		})

		It("obeys its ctx and its timer while the loop is held up, and takes nothing later", func() {
			loop, loopCtx := NewRunningLoop()
			q, held, release := holding(loopCtx, 1), make(chan struct{}), make(chan struct{})
			loop.CallSoon(func() {
				close(held)
				MustReceive(release)
			})
			MustReceive(held)
			offLoop(func(ctx context.Context) {
				defer close(release)
				Expect(timeout.Do(ctx, time.Millisecond, selecting(q.GetCase(neverGets)))).To(MatchError(context.DeadlineExceeded))
				Expect(async.Select(ctx, q.GetCase(neverGets), async.TimerCase(time.Millisecond, boom))).To(MatchError(ErrBoom))
			})
			Expect(timeout.Timeout(loopCtx, 10*time.Second, q.Get)).To(Equal(1))
		})

		It("loses no more time to a loop that is held up for having many cases there", func() {
			_, loopCtx := NewRunningLoop()
			cases := []async.Case{async.TimerCase(time.Millisecond, boom)}
			for range 1000 {
				cases = append(cases, queue.New[int](loopCtx, 1).GetCase(neverGets))
			}
			defer HoldLoop(loopCtx)()
			offLoop(func(ctx context.Context) {
				Expect(timeout.Do(ctx, 5*time.Second, selecting(cases...))).To(MatchError(ErrBoom))
			})
		})

		It("gets an item from a loop whose every turn is slow", func() {
			_, loopCtx := NewRunningLoop()
			full, empty := holding(loopCtx, 1), queue.New[int](loopCtx, 1)
			slow := async.Spawn(loopCtx, func(ctx context.Context) error {
				for async.Yield(ctx) == nil {
					time.Sleep(300 * time.Millisecond)
				}
				return nil
			})
			defer slow.Cancel()
			Eventually(slow.State).Should(Equal(task.Running))
			offLoop(func(ctx context.Context) {
				got := full.GetCase(func(int, bool) error { return ErrBoom })
				Expect(timeout.Do(ctx, 10*time.Second, selecting(empty.GetCase(neverGets), got))).To(MatchError(ErrBoom))
			})
		})

		It("takes the panic of a priority queue's comparison to the caller", func() {
			_, loopCtx := NewRunningLoop()
			q := queue.NewPriority(loopCtx, 2, func(int, int) int { panic(ErrBoom) })
			offLoop(func(ctx context.Context) {
				Expect(async.Select(ctx, q.PutCase(1, nothing))).To(Succeed())
				Expect(func() { _ = async.Select(ctx, q.PutCase(2, never)) }).To(PanicWith(ErrBoom))
			})
		})
	},
	Entry("on a goroutine", func(main func(context.Context)) { main(context.Background()) }),
	Entry("in a task of another loop", func(main func(context.Context)) { Real(main) }),
)

var _ = Describe("Select in a simulated job", func() {
	It("counts its timer on the virtual clock", func() {
		Sim(func(ctx context.Context) {
			elapsed := Stopwatch(ctx)
			Expect(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
				return 1, async.Select(ctx, async.TimerCase(time.Hour, nothing))
			})).To(Equal(1))
			Expect(elapsed()).To(Equal(time.Hour))
		})
	})
})
