package sync_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

// maxOvertakes is the bound that Queue documents.
const maxOvertakes = 128

var _ = Describe("A call that waits on a busy queue", func() {
	const patient, rounds = -1, 2000

	// overtakesOfPuts has waiters calls of put wait on a full queue, while this task takes an item and refills the queue in every
	// turn. It returns how many refills have got in before the last of those calls.
	overtakesOfPuts := func(ctx context.Context, waiters int, put func(context.Context, *queue.Queue[int]) error) (overtakes int) {
		q := queue.New[int](ctx, 1)
		Expect(q.TryPut(0)).To(BeTrue())
		for range waiters {
			async.Spawn(ctx, func(ctx context.Context) error { return put(ctx, q) })
		}
		LetOthersRun(ctx)
		for waiters > 0 && overtakes < rounds {
			if Must(q.Get(ctx)) == patient {
				waiters--
			}
			if waiters > 0 && q.TryPut(0) {
				overtakes++
			}
			Turns(ctx, 1)
		}
		return overtakes
	}

	overtakesOfGet := func(ctx context.Context, get func(context.Context, *queue.Queue[int]) error) (overtakes int) {
		q := queue.New[int](ctx, 10)
		t := SpawnWaiting(ctx, func(ctx context.Context) error { return get(ctx, q) })
		for !t.IsDone() && overtakes < rounds {
			Expect(q.TryPut(0)).To(BeTrue())
			if _, ok := q.TryGet(); ok {
				overtakes++
			}
			Turns(ctx, 1)
		}
		return overtakes
	}

	plainPut := func(ctx context.Context, q *queue.Queue[int]) error { return q.Put(ctx, patient) }

	DescribeTable("is overtaken at most 128 times if it is a Put", func(waiters int) {
		EverySeed(func(ctx context.Context) {
			Expect(overtakesOfPuts(ctx, waiters, plainPut)).To(BeNumerically("<=", maxOvertakes))
		})
	}, Entry("alone", 1), Entry("behind more calls than that", 300))

	asyncspec.It("keeps asyncio's order until then", func(ctx context.Context) {
		Expect(overtakesOfPuts(ctx, 1, plainPut)).To(Equal(maxOvertakes))
	})

	It("is overtaken at most 128 times if it is a Get", InEverySeed(func(ctx context.Context) {
		get := func(ctx context.Context, q *queue.Queue[int]) error { return ErrOf(q.Get(ctx)) }
		Expect(overtakesOfGet(ctx, get)).To(BeNumerically("<=", maxOvertakes))
	}))

	asyncspec.It("gets its turn in a Select too", func(ctx context.Context) {
		Expect(overtakesOfPuts(ctx, 1, func(ctx context.Context, q *queue.Queue[int]) error {
			return async.Select(ctx, q.PutCase(patient, func() error { return nil }))
		})).To(BeNumerically("<=", maxOvertakes))
		Expect(overtakesOfGet(ctx, func(ctx context.Context, q *queue.Queue[int]) error {
			return async.Select(ctx, q.GetCase(func(int, bool) error { return nil }))
		})).To(BeNumerically("<=", maxOvertakes))
	})

	asyncspec.It("gets its turn on a subscription too", func(ctx context.Context) {
		b, overtakes := queue.NewBroadcast[int](ctx), 0
		s := b.Subscribe(1)
		t := SpawnWaiting(ctx, func(ctx context.Context) error { return ErrOf(s.Get(ctx)) })
		steal := s.GetCase(func(int, bool) error { overtakes++; return nil })
		for !t.IsDone() && overtakes < rounds {
			b.Publish(0)
			Expect(async.Select(ctx, steal, async.DefaultCase(func() error { return nil }))).To(Succeed())
			Turns(ctx, 1)
		}
		Expect(overtakes).To(BeNumerically("<=", maxOvertakes))
	})

	DescribeTable("gets its turn from a goroutine too", func(get func(context.Context, *queue.Queue[int]) error) {
		Real(func(ctx context.Context) {
			q, taken := queue.New[int](ctx, 1), 0
			got := OnGoroutine(func() error { return get(ctx, q) })
			asyncspec.Eventually(ctx, func() bool {
				for range 20 {
					Expect(q.TryPut(0)).To(BeTrue())
					if _, ok := q.TryGet(); !ok {
						taken++
					}
					Turns(ctx, 1)
				}
				return taken > 0
			}).Should(BeTrue())
			Expect(ErrOf2(async.Recv(ctx, got))).To(Succeed())
			Expect(taken).To(Equal(1))
		})
	},
		Entry("in Get", func(ctx context.Context, q *queue.Queue[int]) error { return ErrOf(q.Get(ctx)) }),
		Entry("in Select", func(ctx context.Context, q *queue.Queue[int]) error {
			return async.Select(ctx, q.GetCase(func(int, bool) error { return nil }))
		}),
	)

	asyncspec.It("takes nothing if it is cancelled as its turn comes", func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		t := SpawnWaiting(ctx, func(ctx context.Context) error { return ErrOf(q.Get(ctx)) })
		for range maxOvertakes {
			Expect(q.TryPut(0)).To(BeTrue())
			Expect(q.Get(ctx)).To(BeZero())
			Turns(ctx, 1)
		}
		t.Cancel()
		Expect(q.TryPut(7)).To(BeTrue())
		Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		Expect(q.Get(ctx)).To(Equal(7))
	})
})
