package speed

import (
	"context"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// PingPong is a round trip between two tasks, over two queues of 1.
func PingPong(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		ping, pong := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
		async.Spawn(ctx, func(ctx context.Context) error {
			for {
				v, err := ping.Get(ctx)
				if err != nil {
					return err
				}
				if err := pong.Put(ctx, v); err != nil {
					return err
				}
			}
		})
		t.StartTimer()
		defer t.StopTimer()
		for i := range n {
			must(ping.Put(ctx, i))
			v, err := pong.Get(ctx)
			must(err)
			expect(v, i)
		}
	})
}

// Channels is PingPong between goroutines, with a select on ctx.Done() around each operation. Each side has a ctx of
// its own, as a task does, so the two do not contend for one channel's lock.
func Channels(t Timer, n int) {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ping, pong := make(chan int, 1), make(chan int, 1)
	wg.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for {
			if v, err := receive(ctx, ping); err != nil || send(ctx, pong, v) != nil {
				return
			}
		}
	})
	t.StartTimer()
	defer t.StopTimer()
	for i := range n {
		must(send(ctx, ping, i))
		v, err := receive(ctx, pong)
		must(err)
		expect(v, i)
	}
}

func send(ctx context.Context, ch chan<- int, v int) error {
	select {
	case ch <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func receive(ctx context.Context, ch <-chan int) (int, error) {
	select {
	case v := <-ch:
		return v, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
