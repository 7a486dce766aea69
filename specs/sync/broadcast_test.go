package sync_test

import (
	"context"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("A Broadcast", func() {
	getting := func(s *queue.Subscription[int]) Proc {
		return func(ctx context.Context) error { return ErrOf(s.Get(ctx)) }
	}

	asyncspec.It("gives each subscription the newest items since it began, and counts those that it missed", func(ctx context.Context) {
		b := queue.NewBroadcast[int](ctx)
		b.Publish(0)
		latest, some, all := b.Subscribe(1), b.Subscribe(3), b.Subscribe(queue.Unbounded)
		for v := 1; v <= 4; v++ {
			b.Publish(v)
		}
		b.Close()
		b.Publish(5)
		Expect(flow.Collect(ctx, latest.All)).To(Equal([]int{4}))
		Expect(flow.Collect(ctx, some.All)).To(Equal([]int{2, 3, 4}))
		Expect(flow.Collect(ctx, all.All)).To(Equal([]int{1, 2, 3, 4}))
		Expect([]int{latest.Missed(), some.Missed(), all.Missed()}).To(Equal([]int{3, 1, 0}))
		Expect(ErrOf(b.Subscribe(1).Get(ctx))).To(MatchError(queue.ErrClosed))
	})

	It("wakes a getter of each subscription for an item, and all of them when it closes", InEverySeed(func(ctx context.Context) {
		b := queue.NewBroadcast[int](ctx)
		one, two := b.Subscribe(1), b.Subscribe(1)
		first, second := SpawnWaiting(ctx, getting(one)), SpawnWaiting(ctx, getting(one))
		selecting := SpawnWaiting(ctx, func(ctx context.Context) error {
			return async.Select(ctx, two.GetCase(func(v int, ok bool) error {
				Expect([]any{v, ok}).To(Equal([]any{7, true}))
				return nil
			}))
		})
		b.Publish(7)
		ExpectSuccess(ctx, first, selecting)
		b.Close()
		Expect(AwaitErr(ctx, second)).To(MatchError(queue.ErrClosed))
	}))

	It("leaves an item that meets a cancellation to the next Get", InEverySeed(func(ctx context.Context) {
		b := queue.NewBroadcast[int](ctx)
		s := b.Subscribe(1)
		cancelled, next := SpawnWaiting(ctx, getting(s)), SpawnWaiting(ctx, getting(s))
		cancelled.Cancel()
		b.Publish(1)
		Expect(AwaitErr(ctx, cancelled)).To(MatchError(context.Canceled))
		ExpectSuccess(ctx, next)
		b.Publish(2)
		Expect(ErrOf(s.Get(Ended(ctx)))).To(MatchError(context.Canceled))
		Expect(s.Get(ctx)).To(Equal(2))
	}))

	asyncspec.It("lets one subscription close, with its items, and forgets it", func(ctx context.Context) {
		b := queue.NewBroadcast[int](ctx)
		leaving, staying := b.Subscribe(2), b.Subscribe(2)
		b.Publish(1)
		leaving.Close()
		leaving.Close()
		b.Publish(2)
		Expect(flow.Collect(ctx, leaving.All)).To(Equal([]int{1}))
		Expect(staying.Get(ctx)).To(Equal(1))
		Expect(staying.Get(ctx)).To(Equal(2))
		waiting := SpawnWaiting(ctx, getting(staying))
		staying.Close()
		Expect(AwaitErr(ctx, waiting)).To(MatchError(queue.ErrClosed))

		before := LiveHeap()
		for range 20_000 {
			b.Subscribe(1).Close()
		}
		Expect(LiveHeap() - before).To(BeNumerically("<", 128<<10))
		b.Close()
	})

	asyncspec.It("wakes as many getters as a goroutine has published items", func(ctx context.Context) {
		b := queue.NewBroadcast[int](ctx)
		s := b.Subscribe(2)
		first, second := SpawnWaiting(ctx, getting(s)), SpawnWaiting(ctx, getting(s))
		MustReceive(OnGoroutine(func() bool { // This holds the loop, so Publish may not wait for it.
			b.Publish(1)
			b.Publish(2)
			return true
		}))
		asyncspec.Eventually(ctx, func() bool { return first.IsDone() && second.IsDone() }).Should(BeTrue())
	}, asyncspec.Real())

	It("accounts for every item among goroutines and tasks", func() {
		const publishers, each = 3, 1000
		_, ctx := NewRunningLoop()
		b := queue.NewBroadcast[int](ctx)
		consumer := func() func(context.Context) (int, error) {
			s := b.Subscribe(4)
			return func(ctx context.Context) (int, error) {
				got, err := flow.Collect(ctx, s.All)
				seen := len(got) + s.Missed()
				Expect(slices.IsSorted(slices.DeleteFunc(got, func(v int) bool { return v >= each }))).To(BeTrue())
				return seen, err
			}
		}
		inTask, consume := async.Go(ctx, consumer()), consumer()
		onGoroutine := OnGoroutine(func() int { return Must(consume(ctx)) })
		var publishing sync.WaitGroup
		for p := range publishers {
			publishing.Go(func() {
				for v := range each {
					b.Publish(p*each + v)
				}
			})
		}
		publishing.Wait()
		b.Close()
		Expect(MustReceive(onGoroutine)).To(Equal(publishers * each))
		Expect(async.Timeout(ctx, 10*time.Second, inTask.Await)).To(Equal(publishers * each))
	})

	It("refuses a bad capacity, and a Get without a loop", func() {
		b := queue.NewBroadcast[int](context.Background())
		Expect(func() { b.Subscribe(0) }).To(PanicWith(Explain("queue.Broadcast.Subscribe")))
		Expect(ErrOf(b.Subscribe(1).Get(context.Background()))).To(Explain("queue.Subscription.Get", async.ErrNoLoop))
		Expect(new(queue.Subscription[int]).Close).To(PanicWith(Explain("queue.Subscription")))
	})
})
