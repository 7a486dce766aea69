package speed

import (
	"context"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// PingPong is a round trip between two tasks, over two queues of 1.
func PingPong(t Timer, n int) {
	onLoop(func(ctx context.Context) { pingPong(ctx, t, n, sameContext) })
}

// PingPongListening is PingPong on a loop that has a listener open.
func PingPongListening(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		defer listen(ctx).Close()
		pingPong(ctx, t, n, sameContext)
	})
}

// PingPongUnderCancel is PingPongListening with each task under a context.WithCancel.
func PingPongUnderCancel(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		defer listen(ctx).Close()
		pingPong(ctx, t, n, context.WithCancel)
	})
}

func sameContext(ctx context.Context) (context.Context, context.CancelFunc) { return ctx, func() {} }

func pingPong(ctx context.Context, t Timer, n int, derive func(context.Context) (context.Context, context.CancelFunc)) {
	ping, pong := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
	async.Spawn(ctx, func(ctx context.Context) error {
		ctx, cancel := derive(ctx)
		defer cancel()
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
	ctx, cancel := derive(ctx)
	defer cancel()
	t.StartTimer()
	defer t.StopTimer()
	for i := range n {
		must(ping.Put(ctx, i))
		v, err := pong.Get(ctx)
		must(err)
		expect(v, i)
	}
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
