package speed

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/async"
)

const (
	waveSize = 20_000
	// warmWaves come before the measurement, which is of a program that has been running for a while.
	warmWaves = 2
)

// inWaves times n whole waves.
func inWaves(t Timer, n int, wave func()) {
	for range warmWaves {
		wave()
	}
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		wave()
	}
}

// SleepWaves is a wave of 20,000 tasks that each sleep for 1 ms.
func SleepWaves(t Timer, n int) {
	sleep := func(ctx context.Context) error { return async.Sleep(ctx, time.Millisecond) }
	onLoop(func(ctx context.Context) {
		inWaves(t, n, func() {
			must(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				for range waveSize {
					g.Spawn(sleep)
				}
				return nil
			}))
		})
	})
}

// GoroutineWaves is SleepWaves with goroutines that call time.Sleep.
func GoroutineWaves(t Timer, n int) {
	inWaves(t, n, func() {
		var wg sync.WaitGroup
		for range waveSize {
			wg.Go(func() { time.Sleep(time.Millisecond) })
		}
		wg.Wait()
	})
}
