package selects_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// inBubble runs main in a synctest bubble, where a sleep ends only once every helper goroutine is blocked.
func inBubble(main func(context.Context)) func() {
	return func() {
		synctest.Test(SuiteT(), func(*testing.T) {
			defer GinkgoRecover()
			Real(main)
		})
	}
}

func getInto(q *queue.Queue[int], got *[]int) Proc {
	return func(ctx context.Context) error {
		v, err := q.Get(ctx)
		if err == nil {
			*got = append(*got, v)
		}
		return err
	}
}

var _ = Describe("Select", func() {
	asyncspec.It("does nothing under a ctx that has ended, not even the default", func(ctx context.Context) {
		q, ch, done := holding(ctx, 1), make(chan int, 1), async.NewFuture[int](ctx)
		done.Cancel()
		Expect(async.Select(Ended(ctx), q.GetCase(neverGets), async.SendCase(ch, 1, never), async.DoneCase(done, never),
			async.TimerCase(0, never), async.DefaultCase(never))).To(MatchError(context.Canceled))
		foreign, cancel := context.WithCancel(context.Background())
		cancel()
		for _, alone := range []async.Case{q.GetCase(neverGets), holding(ctx).GetCase(neverGets), {}} {
			Expect(async.Select(Ended(ctx), alone)).To(MatchError(context.Canceled))
			Expect(async.Select(foreign, alone)).To(MatchError(context.Canceled))
		}
		Expect(q.Len()).To(Equal(1))
		Expect(ch).To(BeEmpty())
	})

	It("takes an item that came before a cancellation, and leaves one that came after", InEverySeed(func(ctx context.Context) {
		var got []int
		q := holding(ctx)
		t := SpawnWaiting(ctx, selecting(q.GetCase(into(&got))))
		q.TryPut(1)
		t.Cancel()
		ExpectSuccess(ctx, t)

		t = SpawnWaiting(ctx, selecting(q.GetCase(neverGets)))
		next := SpawnWaiting(ctx, getInto(q, &got))
		t.Cancel()
		q.TryPut(2)
		Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		ExpectSuccess(ctx, next)
		Expect(got).To(Equal([]int{1, 2}))
	}))

	It("leaves the second of two items that come together to the next waiter", InEverySeed(func(ctx context.Context) {
		var first, second []int
		a, b := holding(ctx), holding(ctx)
		t := SpawnWaiting(ctx, selecting(a.GetCase(into(&first)), b.GetCase(into(&first))))
		next := SpawnWaiting(ctx, getInto(a, &second))
		b.TryPut(1)
		a.TryPut(2)
		ExpectSuccess(ctx, t, next)
		Expect([][]int{first, second}).To(Equal([][]int{{1}, {2}}))
	}))

	It("uses up one wake-up if a queue appears twice", InEverySeed(func(ctx context.Context) {
		var got []int
		q := holding(ctx)
		t := SpawnWaiting(ctx, selecting(q.GetCase(into(&got)), q.GetCase(into(&got))))
		next := SpawnWaiting(ctx, getInto(q, &got))
		q.TryPut(1)
		q.TryPut(2)
		ExpectSuccess(ctx, t, next)
		Expect(got).To(Equal([]int{1, 2}))
	}))

	It("delivers each item once to tasks that share their cases, while timers and timeouts meet the items", InEverySeed(func(ctx context.Context) {
		var got, want []int
		queues := []*queue.Queue[int]{queue.New[int](ctx, 1), queue.New[int](ctx, 1)}
		cases := []async.Case{queues[0].GetCase(into(&got)), queues[1].GetCase(into(&got)), async.TimerCase(2*time.Second, nothing)}
		for i := range 3 {
			async.Spawn(ctx, func(ctx context.Context) error {
				for ctx.Err() == nil {
					_ = timeout.Do(ctx, time.Duration(i+1)*time.Second, selecting(cases...))
				}
				return nil
			})
		}
		for v := range 30 {
			Pause(ctx, time.Duration(v%3)*time.Second)
			Expect(async.Select(ctx, queues[0].PutCase(v, nothing), queues[1].PutCase(v, nothing))).To(Succeed())
			want = append(want, v)
		}
		LetOthersRun(ctx)
		Expect(got).To(ConsistOf(want))
	}))

	It("lets a case's function await, and select again", InEverySeed(func(ctx context.Context) {
		var got []int
		q := holding(ctx, 1, 2)
		Expect(async.Select(ctx, async.TimerCase(time.Second, never), q.GetCase(func(v int, _ bool) error {
			Pause(ctx, time.Minute)
			return errors.Join(async.Select(ctx, q.GetCase(into(&got))), into(&got)(v, true))
		}))).To(Succeed())
		Expect(got).To(Equal([]int{2, 1}))
	}))

	Describe("over a channel and a queue", func() {
		It("passes on the queue's wake-up if the channel has delivered", inBubble(func(ctx context.Context) {
			var first, second []int
			q, ch := holding(ctx), make(chan int)
			t := SpawnWaiting(ctx, selecting(q.GetCase(into(&first)), async.RecvCase(ch, into(&first))))
			next := SpawnWaiting(ctx, getInto(q, &second))
			ch <- 1
			q.TryPut(2)
			Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error { return ErrOf(async.Gather(ctx, t, next)) })).To(Succeed())
			Expect([][]int{first, second}).To(Equal([][]int{{1}, {2}}))
		}))

		It("passes on the queue's wake-up if the send panics", func() {
			if BuiltWith("race") {
				Skip("closing a channel under a sender is a data race")
			}
			inBubble(func(ctx context.Context) {
				var got []int
				q, ch := holding(ctx), make(chan int)
				t := SpawnWaiting(ctx, func(ctx context.Context) error {
					Expect(func() { _ = async.Select(ctx, q.GetCase(neverGets), async.SendCase(ch, 1, never)) }).To(Panic())
					return nil
				})
				next := SpawnWaiting(ctx, getInto(q, &got))
				close(ch)
				q.TryPut(2)
				Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error { return ErrOf(async.Gather(ctx, t, next)) })).To(Succeed())
			})()
		})

		It("leaves the channel alone once the queue, or a cancellation, has come", inBubble(func(ctx context.Context) {
			var got []int
			q, ch := holding(ctx), make(chan int, 2)
			t := SpawnWaiting(ctx, selecting(q.GetCase(into(&got)), async.RecvCase(ch, neverGets)))
			cancelled := SpawnWaiting(ctx, selecting(async.RecvCase(ch, neverGets)))
			q.TryPut(1)
			cancelled.Cancel()
			ch <- 2
			ExpectSuccess(ctx, t)
			Expect(AwaitErr(ctx, cancelled)).To(MatchError(context.Canceled))
			Expect(got).To(Equal([]int{1}))
			Expect(ch).To(HaveLen(1))
		}))

		It("keeps what the channel delivered before a cancellation", inBubble(func(ctx context.Context) {
			var got []int
			ch := make(chan int)
			t := SpawnWaiting(ctx, selecting(async.RecvCase(ch, into(&got))))
			ch <- 1
			t.Cancel()
			ExpectSuccess(ctx, t)
			Expect(got).To(Equal([]int{1}))
		}))

		It("delivers each item once to tasks, goroutines and another loop, from goroutines", func() {
			const items = 3000
			_, here := NewRunningLoop()
			_, there := NewRunningLoop()
			a, b, ch := queue.New[int](here, 1), queue.New[int](there, 2), make(chan int)
			all := make(chan int, 2*items)
			keep := func(v int, _ bool) error {
				all <- v
				return nil
			}
			cases := []async.Case{a.GetCase(keep), b.GetCase(keep), async.RecvCase(ch, keep), async.TimerCase(50*time.Microsecond, nothing)}
			running, stop := context.WithCancel(context.Background())
			consume := func(context.Context) error {
				for i := 0; running.Err() == nil; i++ {
					_ = timeout.Do(running, time.Duration(i%200)*time.Microsecond, selecting(cases...))
				}
				return running.Err()
			}
			var everybody sync.WaitGroup
			defer everybody.Wait()
			defer stop()
			for _, ctx := range []context.Context{here, here, there} {
				everybody.Go(func() { _ = AwaitErr(ctx, async.Spawn(ctx, consume)) })
			}
			everybody.Go(func() { _ = consume(running) })
			for first := range 2 {
				everybody.Go(func() {
					for v := first; v < items; v += 2 {
						_ = async.Select(running, a.PutCase(v, nothing), b.PutCase(v, nothing), async.SendCase(ch, v, nothing))
					}
				})
			}
			got := make([]int, items)
			for i := range got {
				got[i] = MustReceive(all)
			}
			stop()
			everybody.Wait()
			slices.Sort(got)
			Expect(slices.Compact(got)).To(HaveLen(items))
			Expect(all).To(BeEmpty())
		})
	})

	Describe("on things that live long", func() {
		grows := func(rounds int, round func()) int64 {
			round()
			before := LiveHeap()
			for range rounds {
				round()
			}
			return LiveHeap() - before
		}

		asyncspec.It("leaves nothing registered", func(ctx context.Context) {
			full := queue.New[int](ctx, 1)
			full.TryPut(0)
			foreign, cancel := context.WithCancel(context.Background())
			defer cancel()
			busy, idle := holding(ctx), []async.Case{
				holding(ctx).GetCase(neverGets), full.PutCase(1, never), lock.NewEvent(ctx).WaitCase(never),
				async.DoneCase(async.NewFuture[int](ctx), never), async.TimerCase(time.Hour, never),
				queue.NewBroadcast[int](ctx).Subscribe(1).GetCase(neverGets),
			}
			cases := append(idle, busy.GetCase(func(int, bool) error { return nil }))
			Expect(grows(20_000, func() {
				async.RunningLoop(ctx).CallSoon(func() { busy.TryPut(1) })
				Expect(async.Select(foreign, cases...)).To(Succeed())
				Expect(timeout.Do(ctx, time.Second, selecting(idle...))).NotTo(Succeed())
			})).To(BeNumerically("<", 128<<10))
		})

		It("leaves nothing registered from a goroutine", func() {
			_, ctx := NewRunningLoop()
			cases := []async.Case{
				queue.New[int](ctx, 1).GetCase(neverGets), async.DoneCase(async.NewFuture[int](ctx), never),
				async.RecvCase(make(chan int), neverGets),
			}
			cases = append(slices.Repeat(cases, 20), async.TimerCase(5*time.Millisecond, nothing))
			Expect(grows(100, func() { Expect(async.Select(ctx, cases...)).To(Succeed()) })).To(BeNumerically("<", 128<<10))
		})

		asyncspec.It("allocates nothing when its cases are reused, whether it waits or not", func(ctx context.Context) {
			if SlowIdentity() {
				Skip("telling goroutines apart allocates in this build")
			}
			requests, replies := holding(ctx), holding(ctx)
			async.Spawn(ctx, func(ctx context.Context) (err error) {
				for err == nil {
					_, err = requests.Get(ctx)
					replies.TryPut(1)
					replies.TryPut(2)
				}
				return err
			})
			cases := []async.Case{
				holding(ctx).GetCase(neverGets), replies.GetCase(func(int, bool) error { return nil }), async.TimerCase(time.Hour, never),
			}
			Expect(testing.AllocsPerRun(1000, func() {
				requests.TryPut(0)
				_ = async.Select(ctx, cases...)
				_ = async.Select(ctx, cases[0], cases[1])
			})).To(BeZero())
		}, asyncspec.Real())
	})
})
