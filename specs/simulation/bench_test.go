package simulation_test

import (
	"context"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
)

// tenTasks is main and nine workers. Each worker sleeps, takes a lock and queues an item, three times over.
func tenTasks(ctx context.Context) error {
	const workers, rounds = 9, 3
	mu, items := lock.NewMutex(ctx), queue.New[int](ctx, 2)
	work := func(ctx context.Context) error {
		for i := range rounds {
			if err := async.Sleep(ctx, time.Millisecond); err != nil {
				return err
			}
			if err := mu.Lock(ctx); err != nil {
				return err
			}
			err := items.Put(ctx, i)
			mu.Unlock()
			if err != nil {
				return err
			}
		}
		return nil
	}
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for range workers {
			g.Spawn(work)
		}
		for range workers * rounds {
			if _, err := items.Get(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func BenchmarkExplore(b *testing.B) {
	b.ReportAllocs()
	asynctest.Explore(b, b.N, tenTasks)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "seeds/s")
}
