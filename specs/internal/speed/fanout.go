package speed

import (
	"context"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/wait"
)

// FanOuts lists the work in which one task serves several.
var FanOuts = []Pair{
	{"all", "`gather.All` of three", "goroutines under a ctx", 1, allInTask, groupOfThree},
	{"race", "`Race` of two, whose loser waits", "goroutines under a ctx", 1, raceInTask, raceOnGoroutines},
	{"broadcast", "`Broadcast` to 300", "a channel each", 0.8, broadcast, sendToEach},
}

func allInTask(t Timer, n int) {
	timeInTasks(t, n, 1, func(ctx context.Context) { must(allOfThree(ctx)) })
}

func raceInTask(t Timer, n int) {
	var never *queue.Queue[int]
	timeInTasks(t, n, 1, func(ctx context.Context) {
		if never == nil {
			never = queue.New[int](ctx, 1)
		}
		expectOne(wait.Race(ctx, never.Get, one))
	})
}

// raceOnGoroutines also waits for its loser, as Race does.
func raceOnGoroutines(t Timer, n int) {
	never := make(chan int)
	onGoroutines(context.Background(), t, n, 1, func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		results := make(chan int, 2)
		for _, fn := range []intFunc{func(ctx context.Context) (int, error) { return receive(ctx, never) }, one} {
			go func() {
				v, _ := fn(ctx)
				results <- v
			}()
		}
		expect(<-results, 1)
		cancel()
		<-results
	})
}

const receivers = 300

// broadcast publishes an item, and waits until every receiver has it.
func broadcast(t Timer, n int) {
	onListeningLoop(func(ctx context.Context) {
		b, received := queue.NewBroadcast[int](ctx), 0
		defer b.Close()
		for range receivers {
			s := b.Subscribe(16)
			async.Spawn(ctx, func(ctx context.Context) error {
				for v, err := s.Get(ctx); err == nil; v, err = s.Get(ctx) {
					received += v
				}
				return nil
			})
		}
		t.StartTimer()
		defer t.StopTimer()
		for range n {
			b.Publish(1)
			must(async.Yield(ctx))
		}
		expect(received, n*receivers)
	})
}

func sendToEach(t Timer, n int) {
	var ended, received sync.WaitGroup
	defer ended.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	channels := make([]chan int, receivers)
	for i := range channels {
		channels[i] = make(chan int, 16)
		ended.Go(func() {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for _, err := receive(ctx, channels[i]); err == nil; _, err = receive(ctx, channels[i]) {
				received.Done()
			}
		})
	}
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		received.Add(receivers)
		for _, ch := range channels {
			ch <- 1
		}
		received.Wait()
	}
}
