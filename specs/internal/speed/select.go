package speed

import (
	"context"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// twoQueues returns two queues of 1, and the cases that add their items to sum.
func twoQueues(ctx context.Context, sum *int) ([2]*queue.Queue[int], []async.Case) {
	add := func(v int, _ bool) error {
		*sum += v
		return nil
	}
	a, b := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
	return [2]*queue.Queue[int]{a, b}, []async.Case{a.GetCase(add), b.GetCase(add)}
}

// Select takes an item from one of two queues of 1, which another task feeds in turn.
func Select(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		sum := 0
		queues, cases := twoQueues(ctx, &sum)
		async.Spawn(ctx, func(ctx context.Context) error {
			for i := range n {
				must(queues[i%2].Put(ctx, 1))
			}
			return nil
		})
		t.StartTimer()
		for range n {
			must(async.Select(ctx, cases...))
		}
		t.StopTimer()
		expect(sum, n)
	})
}

// ReadySelect puts an item in one of two queues, and takes it with a Select that need not wait.
func ReadySelect(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		sum := 0
		queues, cases := twoQueues(ctx, &sum)
		t.StartTimer()
		for i := range n {
			queues[i%2].TryPut(1)
			must(async.Select(ctx, cases...))
		}
		t.StopTimer()
		expect(sum, n)
	})
}

// ChannelSelect is Select with goroutines. The feeder's send is a plain one, which favours the channels.
func ChannelSelect(t Timer, n int) {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	channels, sum := [2]chan int{make(chan int, 1), make(chan int, 1)}, 0
	wg.Go(func() {
		for i := range n {
			channels[i%2] <- 1
		}
	})
	t.StartTimer()
	for range n {
		sum += receiveEither(ctx, channels[0], channels[1])
	}
	t.StopTimer()
	expect(sum, n)
}

// ReadyChannelSelect is ReadySelect with channels.
func ReadyChannelSelect(t Timer, n int) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	channels, sum := [2]chan int{make(chan int, 1), make(chan int, 1)}, 0
	t.StartTimer()
	for i := range n {
		channels[i%2] <- 1
		sum += receiveEither(ctx, channels[0], channels[1])
	}
	t.StopTimer()
	expect(sum, n)
}

func receiveEither(ctx context.Context, a, b <-chan int) int {
	select {
	case v := <-a:
		return v
	case v := <-b:
		return v
	case <-ctx.Done():
		return 0
	}
}
