package speed

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/flow"
)

// ToThread is a round trip to the loop's pool with an empty job.
func ToThread(t Timer, n int) {
	onLoop(func(ctx context.Context) { roundTrips(ctx, t, n) })
}

// ToThreadListening is ToThread on a loop that has a listener open, and so waits in the selector.
func ToThreadListening(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		defer listen(ctx).Close()
		roundTrips(ctx, t, n)
	})
}

func roundTrips(ctx context.Context, t Timer, n int) {
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		v, err := async.ToThread(ctx, one)
		must(err)
		expect(v, 1)
	}
}

// ToThreadBesideBusyTask is ToThread while another task does nothing but yield.
func ToThreadBesideBusyTask(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		async.Spawn(ctx, func(ctx context.Context) error {
			for async.Yield(ctx) == nil {
			}
			return nil
		})
		roundTrips(ctx, t, n)
	})
}

// GoAndChannelBesideBusyGoroutine is GoAndChannel while another goroutine does nothing but call runtime.Gosched.
func GoAndChannelBesideBusyGoroutine(t Timer, n int) {
	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !done.Load() {
			runtime.Gosched()
		}
	})
	GoAndChannel(t, n)
	done.Store(true)
	wg.Wait()
}

// GoAndChannel is ToThread with a new goroutine that sends its result on a channel.
func GoAndChannel(t Timer, n int) {
	type result struct {
		v   int
		err error
	}
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		done := make(chan result, 1)
		go func() {
			v, err := one(context.Background())
			done <- result{v, err}
		}()
		r := <-done
		must(r.err)
		expect(r.v, 1)
	}
}

// CPUJobs is one of many 1 ms jobs that tasks pass to ToThread at once.
func CPUJobs(t Timer, n int) {
	steps := stepsPerMillisecond()
	onLoop(func(ctx context.Context) {
		t.StartTimer()
		tasks := make([]*async.Task[uint64], n)
		for i := range tasks {
			tasks[i] = async.Go(ctx, func(ctx context.Context) (uint64, error) {
				return async.ToThread(ctx, func(context.Context) (uint64, error) { return compute(steps), nil })
			})
		}
		results, err := async.Gather(ctx, tasks...)
		t.StopTimer()
		must(err)
		expect(results[n-1], compute(steps))
	})
}

// CPUStream is CPUJobs as a stream, which flow.Map passes to ToThread a few at a time.
func CPUStream(t Timer, n int) {
	steps := stepsPerMillisecond()
	jobs := flow.From(slices.Values(make([]struct{}, n)))
	computed := flow.Map(jobs, 4*runtime.GOMAXPROCS(0), func(ctx context.Context, _ struct{}) (uint64, error) {
		return async.ToThread(ctx, func(context.Context) (uint64, error) { return compute(steps), nil })
	})
	onLoop(func(ctx context.Context) {
		t.StartTimer()
		results, err := flow.Collect(ctx, computed)
		t.StopTimer()
		must(err)
		expect(results[n-1], compute(steps))
	})
}

// WorkerPool is CPUJobs with GOMAXPROCS goroutines that range over a channel.
func WorkerPool(t Timer, n int) {
	steps := stepsPerMillisecond()
	t.StartTimer()
	jobs, results := make(chan int, n), make([]uint64, n)
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := range jobs {
				results[i] = compute(steps)
			}
		})
	}
	for i := range n {
		jobs <- i
	}
	close(jobs)
	wg.Wait()
	t.StopTimer()
	expect(results[n-1], compute(steps))
}

// stepsPerMillisecond sizes a job once, so that both sides do the same number of steps.
var stepsPerMillisecond = sync.OnceValue(func() int {
	const steps = 200_000
	best, want := time.Duration(math.MaxInt64), compute(steps)
	for range 20 {
		start := time.Now()
		expect(compute(steps), want)
		best = min(best, time.Since(start))
	}
	return int(steps * time.Millisecond / max(best, time.Microsecond))
})

//go:noinline
func compute(steps int) uint64 {
	x := uint64(1)
	for range steps {
		x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	}
	return x
}
