package sync_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

func builtWith(key, value string) bool {
	info, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == key && strings.Contains(s.Value, value)
	})
}

// slowIdentity is true where telling goroutines apart means reading a stack trace.
func slowIdentity() bool {
	return builtWith("-tags", "purego") || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64"
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

var _ = Describe("Allocation", func() {
	DescribeTable("is none", func(setUp func(context.Context) proc) {
		if slowIdentity() {
			Skip("goroutine identity allocates in this build")
		}
		harness.Real(func(ctx context.Context) {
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
		Entry("for a free mutex", func(ctx context.Context) proc { return cycle(mutexGate(ctx)) }),
		Entry("for a free semaphore", func(ctx context.Context) proc { return cycle(semaphoreGate(ctx, 1)) }),
		Entry("for a FIFO queue", func(ctx context.Context) proc { return echo(queue.New[int](ctx, queue.Unbounded), nil) }),
		Entry("for a LIFO queue", func(ctx context.Context) proc { return echo(queue.NewLIFO[int](ctx, 1), nil) }),
		Entry("for a priority queue", func(ctx context.Context) proc { return echo(queue.NewPriority(ctx, 1, byTens), nil) }),
		Entry("for a ping-pong between two tasks", func(ctx context.Context) proc {
			ping, pong := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
			async.Spawn(ctx, func(ctx context.Context) error {
				for v, err := range ping.All(ctx) {
					if err != nil || !pong.TryPut(v) {
						return err
					}
				}
				return nil
			})
			return echo(ping, pong)
		}),
	)
})

func cycle(g gate) proc {
	return func(ctx context.Context) error {
		defer g.release()
		return g.acquire(ctx)
	}
}

// echo puts an item into in and gets one from out, which is in if nil.
func echo(in, out *queue.Queue[int]) proc {
	if out == nil {
		out = in
	}
	return func(ctx context.Context) error {
		if err := in.Put(ctx, 1000); err != nil {
			return err
		}
		return errOf(out.Get(ctx))
	}
}

var _ = Describe("Memory", func() {
	DescribeTable("does not grow with the waits that lost a race or timed out", func(setUp func(context.Context) proc) {
		rounds := 50_000
		if slowIdentity() || builtWith("-race", "true") {
			rounds = 2_000
		}
		harness.Sim(func(ctx context.Context) {
			never := setUp(ctx)
			lose := func(rounds int) {
				for range rounds {
					v, _ := wait.Race(ctx, giving(1, never), after(0, 2))
					if err := timeout.Do(ctx, time.Millisecond, never); v != 2 || err == nil {
						Fail("a wait that should never end has")
					}
				}
			}
			lose(100)
			before := liveBytes()
			lose(rounds)
			Expect(liveBytes() - before).To(BeNumerically("<", 50_000+rounds))
			runtime.KeepAlive(never)
		})
	},
		Entry("on a queue", func(ctx context.Context) proc { return getting(queue.New[int](ctx, 1)) }),
		Entry("on an event", func(ctx context.Context) proc { return lock.NewEvent(ctx).Wait }),
		Entry("on a future", func(ctx context.Context) proc {
			f := async.NewFuture[int](ctx)
			return func(ctx context.Context) error { return outcomeUnder(ctx, f) }
		}),
	)

	InOrder("of an item is not kept by the queue that it has left", func(ctx context.Context) {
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

	InOrder("of a member is not kept by a group that lives on", func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			member := weak.Make(g.Spawn(failsAfter(0, nil)))
			settle(ctx)
			runtime.GC()
			Expect(member.Value()).To(BeNil())
			return nil
		})).To(Succeed())
	})
})
