package sync_test

import (
	"cmp"
	"context"
	"runtime"
	"testing"
	"time"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var _ = Describe("Allocation", func() {
	DescribeTable("is none", func(setUp func(context.Context) Proc) {
		if SlowIdentity() {
			Skip("goroutine identity allocates in this build")
		}
		Real(func(ctx context.Context) {
			op := setUp(ctx)
			var err error
			// AllocsPerRun rounds down, so a run is long enough to include the yields that the budget forces.
			Expect(testing.AllocsPerRun(20, func() {
				for i := 0; i < 300 && err == nil; i++ {
					err = op(ctx)
				}
			})).To(BeZero())
			Expect(err).To(Succeed())
		})
	},
		Entry("for a free mutex", func(ctx context.Context) Proc { return cycle(mutexGate(ctx)) }),
		Entry("for a free semaphore", func(ctx context.Context) Proc { return cycle(semaphoreGate(ctx, 1)) }),
		Entry("for a FIFO queue", func(ctx context.Context) Proc { return putThenGet(queue.New[int](ctx, queue.Unbounded), nil) }),
		Entry("for a LIFO queue", func(ctx context.Context) Proc { return putThenGet(queue.NewLIFO[int](ctx, 1), nil) }),
		Entry("for a priority queue", func(ctx context.Context) Proc { return putThenGet(queue.NewPriority(ctx, 1, byTens), nil) }),
		Entry("for a ping-pong between two tasks", func(ctx context.Context) Proc {
			ping, pong := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
			async.Spawn(ctx, func(ctx context.Context) error {
				for v, err := range ping.All(ctx) {
					if err != nil || !pong.TryPut(v) {
						return err
					}
				}
				return nil
			})
			return putThenGet(ping, pong)
		}),
	)
})

func cycle(g gate) Proc {
	return func(ctx context.Context) error {
		defer g.release()
		return g.acquire(ctx)
	}
}

// putThenGet puts an item into in and gets one from out, which is in if nil.
func putThenGet(in, out *queue.Queue[int]) Proc {
	if out == nil {
		out = in
	}
	return func(ctx context.Context) error {
		if err := in.Put(ctx, 1000); err != nil {
			return err
		}
		return ErrOf(out.Get(ctx))
	}
}

var _ = Describe("Memory", func() {
	DescribeTable("does not grow with the waits that lost a race or timed out", func(setUp func(context.Context) Proc) {
		rounds := 50_000
		if SlowIdentity() || BuiltWith("race") {
			rounds = 2_000
		}
		Sim(func(ctx context.Context) {
			never := setUp(ctx)
			lose := func(rounds int) {
				for range rounds {
					v, _ := wait.Race(ctx, giving(1, never), returnsAfter(0, 2))
					if err := timeout.Do(ctx, time.Millisecond, never); v != 2 || err == nil {
						Fail("a wait that should never end has")
					}
				}
			}
			lose(100)
			before := LiveHeap()
			lose(rounds)
			Expect(LiveHeap() - before).To(BeNumerically("<", 50_000+rounds))
			runtime.KeepAlive(never)
		})
	},
		Entry("on a queue", func(ctx context.Context) Proc { return getting(queue.New[int](ctx, 1)) }),
		Entry("on an event", func(ctx context.Context) Proc { return lock.NewEvent(ctx).Wait }),
		Entry("on a future", func(ctx context.Context) Proc {
			f := async.NewFuture[int](ctx)
			return func(ctx context.Context) error { return AwaitErr(ctx, f) }
		}),
	)

	It("of an item is not kept by the queue that it has left", func() {
		Sim(func(ctx context.Context) {
			type item = *[1024]byte
			for _, q := range []*queue.Queue[item]{
				queue.New[item](ctx, 4), queue.NewLIFO[item](ctx, 4), queue.NewPriority(ctx, 4, func(_, _ item) int { return 0 }),
			} {
				q.TryPut(new([1024]byte))
				q.TryPut(new([1024]byte))
				v, _ := q.TryGet()
				gone := weak.Make(v)
				runtime.GC()
				Expect(gone.Value()).To(BeNil())
				Expect(q.Len()).To(Equal(1))
			}
		})
	})

	It("is given back by a queue of any kind after a burst of items", func() {
		Sim(func(ctx context.Context) {
			for _, q := range []*queue.Queue[int]{
				queue.New[int](ctx, queue.Unbounded), queue.NewLIFO[int](ctx, queue.Unbounded),
				queue.NewPriority(ctx, queue.Unbounded, cmp.Compare[int]),
			} {
				before := LiveHeap()
				for i := range 50_000 {
					q.TryPut(i)
				}
				for q.Len() > 1 {
					q.TryGet()
				}
				Expect(LiveHeap() - before).To(BeNumerically("<", 100_000))
				Expect(q.Len()).To(Equal(1))
			}
		})
	})

	It("of a member is not kept by a group that lives on", func() {
		Sim(func(ctx context.Context) {
			Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				member := weak.Make(g.Spawn(failsAfter(0, nil)))
				LetOthersRun(ctx)
				runtime.GC()
				Expect(member.Value()).To(BeNil())
				return nil
			})).To(Succeed())
		})
	})
})
