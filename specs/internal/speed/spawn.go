package speed

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/aio/aio/async"
)

const batchSize = 1000

// InBatches times batch on n tasks, 1,000 at a time. batch starts size tasks that each return their index, and returns
// the results in any order.
func InBatches(t Timer, n int, batch func(size int) ([]int, error)) {
	t.StartTimer()
	defer t.StopTimer()
	for ; n > 0; n -= batchSize {
		size := min(n, batchSize)
		results, err := batch(size)
		must(err)
		expectIndices(results, size)
	}
}

func expectIndices(results []int, n int) {
	var sum int64
	for _, v := range results {
		sum += int64(v)
	}
	expect(sum, int64(n)*int64(n-1)/2)
}

// Spawn is one task's part of async.Go for 1,000 tasks and a Gather of their results, on a loop that has a listener open.
func Spawn(opts ...async.Option) Work {
	return func(t Timer, n int) {
		onLoop(func(ctx context.Context) {
			defer listen(ctx).Close()
			InBatches(t, n, func(size int) ([]int, error) { return goAndGather(ctx, size) })
		}, opts...)
	}
}

func goAndGather(ctx context.Context, n int) ([]int, error) {
	tasks := make([]*async.Task[int], n)
	for i := range tasks {
		tasks[i] = async.Go(ctx, func(context.Context) (int, error) { return i, nil })
	}
	return async.Gather(ctx, tasks...)
}

// Errgroup is Spawn with errgroup.WithContext.
func Errgroup(t Timer, n int) { InBatches(t, n, goAndWait) }

func goAndWait(n int) ([]int, error) {
	g, _ := errgroup.WithContext(context.Background())
	results := make([]int, n)
	for i := range results {
		g.Go(func() error {
			results[i] = i
			return nil
		})
	}
	return results, g.Wait()
}
