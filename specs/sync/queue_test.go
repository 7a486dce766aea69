package sync_test

import (
	"cmp"
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func getting(q *queue.Queue[int]) Proc {
	return func(ctx context.Context) error { return ErrOf(q.Get(ctx)) }
}

func putting(q *queue.Queue[int], items ...int) Proc {
	return func(ctx context.Context) error {
		for _, v := range items {
			if err := q.Put(ctx, v); err != nil {
				return err
			}
		}
		return nil
	}
}

func drain(ctx context.Context, q *queue.Queue[int]) (items []int, _ error) {
	for v, err := range q.All(ctx) {
		if err != nil {
			return items, err
		}
		items = append(items, v)
	}
	return items, nil
}

func byTens(a, b int) int { return cmp.Compare(a/10, b/10) }

var _ = Describe("Queue", func() {
	It("gives the oldest, the newest, or the least and then oldest item", InEverySeed(func(ctx context.Context) {
		through := func(q *queue.Queue[int]) ([]int, error) {
			Expect(putting(q, 22, 31, 10, 21)(ctx)).To(Succeed())
			Expect(q.Len()).To(Equal(4))
			q.Close()
			return drain(ctx, q)
		}
		Expect(through(queue.New[int](ctx, 4))).To(Equal([]int{22, 31, 10, 21}))
		Expect(through(queue.NewLIFO[int](ctx, 4))).To(Equal([]int{21, 10, 31, 22}))
		Expect(through(queue.NewPriority(ctx, queue.Unbounded, byTens))).To(Equal([]int{10, 22, 21, 31}))
	}))

	It("holds a producer back at its capacity", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 2)
		producer := SpawnWaiting(ctx, func(ctx context.Context) error {
			defer q.Close()
			return putting(q, upTo(20)...)(ctx)
		})
		Expect(q.Len()).To(Equal(2))
		Expect(q.TryPut(-1)).To(BeFalse())
		Expect(drain(ctx, q)).To(Equal(upTo(20)))
		ExpectSuccess(ctx, producer)
	}))

	It("wakes getters, and putters, in the order in which they came", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		for i := range 3 {
			SpawnWaiting(ctx, func(ctx context.Context) error { Expect(q.Get(ctx)).To(Equal(i)); return nil })
		}
		for i := range 4 {
			Expect(q.TryPut(i)).To(BeTrue())
			LetOthersRun(ctx)
		}
		SpawnWaiting(ctx, putting(q, 4))
		SpawnWaiting(ctx, putting(q, 5))
		for i := 3; i <= 5; i++ {
			Expect(q.Get(ctx)).To(Equal(i))
		}
	}))

	It("keeps a woken getter waiting, and cancellable, if a newcomer takes its item", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		patient, cancelled := SpawnWaiting(ctx, getting(q)), SpawnWaiting(ctx, getting(q))
		for range 2 {
			q.TryPut(1)
			_, ok := q.TryGet()
			Expect(ok).To(BeTrue())
		}
		cancelled.Cancel()
		Expect(AwaitErr(ctx, cancelled)).To(MatchError(context.Canceled))
		Expect(patient.IsDone()).To(BeFalse())
		q.TryPut(2)
		ExpectSuccess(ctx, patient)
	}))

	It("outlives the ctx that it was made with", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](Ended(ctx), 1)
		Expect(q.Put(ctx, 1)).To(Succeed())
		Expect(q.Get(ctx)).To(Equal(1))
	}))

	Context("on Close", func() {
		It("refuses waiting and later puts, and drains what it holds", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 1)
			waiting := SpawnWaiting(ctx, putting(q, 1, 2))
			q.Close()
			q.Close()
			Expect(q.Get(ctx)).To(Equal(1))
			Expect(AwaitErr(ctx, waiting)).To(MatchError(queue.ErrClosed))
			Expect(q.Put(ctx, 3)).To(MatchError(queue.ErrClosed))
			Expect(q.TryPut(3)).To(BeFalse())
			Expect(q.Get(ctx)).Error().To(And(MatchError(queue.ErrClosed), Not(MatchError(async.ErrClosed))))
		}))

		It("gives the last item to the first getter and ErrClosed to the others", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 1)
			first, second, third := SpawnWaiting(ctx, getting(q)), SpawnWaiting(ctx, getting(q)), SpawnWaiting(ctx, getting(q))
			q.TryPut(1)
			q.Close()
			ExpectSuccess(ctx, first)
			Expect([]error{AwaitErr(ctx, second), AwaitErr(ctx, third)}).To(HaveEach(MatchError(queue.ErrClosed)))
		}))
	})

	Context("in All", func() {
		It("takes nothing more after a break", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 3)
			Expect(putting(q, 1, 2, 3)(ctx)).To(Succeed())
			for v, err := range q.All(ctx) {
				Expect(v, err).To(Equal(1))
				break
			}
			Expect(q.Get(ctx)).To(Equal(2))
		}))

		It("yields the ctx's error once, and ends", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 1)
			q.TryPut(1)
			var errs []error
			for _, err := range q.All(Ended(ctx)) {
				errs = append(errs, err)
			}
			Expect(errs).To(ConsistOf(context.Canceled))
			Expect(q.Len()).To(Equal(1))
		}))
	})

	Context("in Join", func() {
		It("waits for TaskDone, not for Get or Close", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 2)
			Expect(q.Join(ctx)).To(Succeed())
			Expect(putting(q, 1, 2)(ctx)).To(Succeed())
			a, b := SpawnWaiting(ctx, q.Join), SpawnWaiting(ctx, q.Join)
			q.Close()
			Expect(drain(ctx, q)).To(HaveLen(2))
			q.TaskDone()
			Expect(timeout.Do(ctx, time.Second, q.Join)).To(MatchError(context.DeadlineExceeded))
			Expect(a.IsDone()).To(BeFalse())
			q.TaskDone()
			ExpectSuccess(ctx, a, b)
		}))

		It("does not count a Put that failed", InEverySeed(func(ctx context.Context) {
			q := queue.New[int](ctx, 1)
			Expect(timeout.Do(ctx, time.Second, putting(q, 1, 2))).To(MatchError(context.DeadlineExceeded))
			Expect(q.Get(ctx)).To(Equal(1))
			q.TaskDone()
			Expect(q.Join(ctx)).To(Succeed())
		}))

		It("covers work that the workers add", InEverySeed(func(ctx context.Context) {
			q, visited := queue.New[int](ctx, queue.Unbounded), 0
			worker := func(ctx context.Context) error {
				for depth, err := range q.All(ctx) {
					Expect(err).To(Succeed())
					Pause(ctx, time.Second)
					visited++
					if depth > 0 {
						Expect(putting(q, depth-1, depth-1)(ctx)).To(Succeed())
					}
					q.TaskDone()
				}
				return nil
			}
			q.TryPut(3)
			Expect(groupOf(worker, worker, worker, func(ctx context.Context) error {
				defer q.Close()
				return q.Join(ctx)
			})(ctx)).To(Succeed())
			Expect(visited).To(Equal(15))
		}))
	})
})
