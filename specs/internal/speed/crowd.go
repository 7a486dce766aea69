package speed

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
)

// Crowd is an operation on n tasks or timers that exist at once, and the same with goroutines.
type Crowd struct {
	Name            string
	Aio, Goroutines Work
}

// Crowds lists the operations whose cost must not grow with n by more than a heap's logarithm.
var Crowds = []Crowd{
	{"spawn", spawnTasks, spawnGoroutines},
	{"yield", yieldTasks, yieldGoroutines},
	{"sleep", sleepTasks, sleepGoroutines},
	{"cancel-timers", cancelTimers, stopTimers},
	{"cancel-waiters", cancelTasks, cancelGoroutines},
	{"gather", gatherFutures, gatherChannels},
}

// turns is how often each member of a yielding crowd is resumed.
const turns = 4

// scattered returns a duration of up to about limit that is far from its neighbours', so that a heap has to sort.
func scattered(i int, limit time.Duration) time.Duration {
	return 1 + limit>>16*time.Duration(uint16(i*40503))
}

func shuffled(n int) []int { return rand.New(rand.NewPCG(1, 1)).Perm(n) }

// withTasks starts n tasks, and calls then when each has reached its first await. It stops t when all have ended.
func withTasks(ctx context.Context, t Timer, n int, body func(context.Context, int) error, then func(*async.Group)) {
	defer t.StopTimer()
	started := 0
	must(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for i := range n {
			g.Spawn(func(ctx context.Context) error {
				started++
				return body(ctx, i)
			})
		}
		must(async.Yield(ctx))
		expect(started, n)
		then(g)
		return nil
	}))
}

// onCrowdedLoop turns the watchdog off, since one step that starts a million tasks can outlast its limit.
func onCrowdedLoop(main func(context.Context)) { onLoop(main, async.WithStallLimit(0)) }

func spawnTasks(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		t.StartTimer()
		results, err := goAndGather(ctx, n)
		t.StopTimer()
		must(err)
		expectIndices(results, n)
	})
}

// yieldTasks resumes every task four times.
func yieldTasks(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		resumed := 0
		withTasks(ctx, t, n, func(ctx context.Context, _ int) error {
			for async.Yield(ctx) == nil {
				resumed++
			}
			return nil
		}, func(g *async.Group) {
			t.StartTimer()
			for range turns {
				must(async.Yield(ctx))
			}
			t.StopTimer()
			expect(resumed, turns*n)
			g.Cancel()
		})
	})
}

// sleepTasks wakes every task, which sleeps for up to a millisecond and ends.
func sleepTasks(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		gate := lock.NewEvent(ctx)
		withTasks(ctx, t, n, func(ctx context.Context, i int) error {
			must(gate.Wait(ctx))
			return async.Sleep(ctx, scattered(i, time.Millisecond))
		}, func(*async.Group) {
			t.StartTimer()
			gate.Set()
		})
	})
}

// cancelTimers cancels distant timers in random order.
func cancelTimers(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		l, timers := async.RunningLoop(ctx), make([]*async.Handle, n)
		for i, place := range shuffled(n) {
			timers[place] = l.CallLater(time.Hour+scattered(i, time.Hour), func() {})
		}
		t.StartTimer()
		defer t.StopTimer()
		for _, timer := range timers {
			expect(timer.Cancel(), true)
		}
		must(async.Yield(ctx))
	})
}

// cancelTasks cancels n tasks that wait for one event, and waits until they have ended.
func cancelTasks(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		never := lock.NewEvent(ctx)
		withTasks(ctx, t, n, func(ctx context.Context, _ int) error { return never.Wait(ctx) }, func(g *async.Group) {
			t.StartTimer()
			g.Cancel()
		})
	})
}

// gatherFutures gathers pending futures that another task then settles.
func gatherFutures(t Timer, n int) {
	onCrowdedLoop(func(ctx context.Context) {
		futures := make([]*async.Future[int], n)
		for i := range futures {
			futures[i] = async.NewFuture[int](ctx)
		}
		t.StartTimer()
		async.Spawn(ctx, func(context.Context) error {
			for i, f := range futures {
				must(f.SetResult(i))
			}
			return nil
		})
		results, err := async.Gather(ctx, futures...)
		t.StopTimer()
		must(err)
		expectIndices(results, n)
	})
}
