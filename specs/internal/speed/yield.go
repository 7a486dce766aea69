package speed

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/aio/aio/async"
)

const yielders = 100

// Yield is one async.Yield among 100 tasks, on a loop that has a listener open.
func Yield(opts ...async.Option) Work {
	return func(t Timer, n int) {
		onLoop(func(ctx context.Context) {
			defer listen(ctx).Close()
			t.StartTimer()
			defer t.StopTimer()
			must(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				for i := range yielders {
					g.Spawn(func(ctx context.Context) error {
						for range share(n, yielders, i) {
							if err := async.Yield(ctx); err != nil {
								return err
							}
						}
						return nil
					})
				}
				return nil
			}))
		}, opts...)
	}
}

// Pull is a round trip to one iter.Pull coroutine, the floor for a task switch.
func Pull(t Timer, n int) {
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		for yield(struct{}{}) {
		}
	})
	defer stop()
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		next()
	}
}

// Gosched is one runtime.Gosched among 100 goroutines.
func Gosched(t Timer, n int) {
	t.StartTimer()
	defer t.StopTimer()
	var wg sync.WaitGroup
	for i := range yielders {
		wg.Go(func() {
			for range share(n, yielders, i) {
				runtime.Gosched()
			}
		})
	}
	wg.Wait()
}
