package entries

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var ch chan int

func tasks(ctx context.Context, g *async.Group, h *simnet.Host, t asynctest.TB) {
	async.Run(ctx, func(context.Context) error { <-ch; return nil })                         // want `channel receive blocks the loop; use async.Recv`
	async.Spawn(ctx, func(context.Context) error { <-ch; return nil })                       // want `channel receive blocks the loop; use async.Recv`
	async.Go(ctx, func(context.Context) (int, error) { <-ch; return 0, nil })                // want `channel receive blocks the loop; use async.Recv`
	task.Go[int](ctx, func(context.Context) (int, error) { <-ch; return 0, nil })            // want `channel receive blocks the loop; use async.Recv`
	g.Spawn(func(context.Context) error { <-ch; return nil })                                // want `channel receive blocks the loop; use async.Recv`
	task.GoIn(g, func(context.Context) (int, error) { <-ch; return 0, nil })                 // want `channel receive blocks the loop; use async.Recv`
	h.Spawn(func(context.Context) error { <-ch; return nil })                                // want `channel receive blocks the loop; use async.Recv`
	asynctest.Run(t, func(context.Context) error { <-ch; return nil })                       // want `channel receive blocks the loop; use async.Recv`
	asynctest.Explore(t, 1, func(context.Context) error { <-ch; return nil })                // want `channel receive blocks the loop; use async.Recv`
	async.WithGroup(ctx, func(context.Context, *async.Group) error { <-ch; return nil })     // want `channel receive blocks the loop; use async.Recv`
	gather.All(ctx, nil, func(context.Context) (int, error) { <-ch; return 0, nil })         // want `channel receive blocks the loop; use async.Recv`
	gather.Map(ctx, 1, nil, func(context.Context, int) (int, error) { <-ch; return 0, nil }) // want `channel receive blocks the loop; use async.Recv`
	wait.Race(ctx, func(context.Context) (int, error) { <-ch; return 0, nil })               // want `channel receive blocks the loop; use async.Recv`
	wait.FirstSuccess(ctx, func(context.Context) (int, error) { <-ch; return 0, nil })       // want `channel receive blocks the loop; use async.Recv`
	stream.Serve(ctx, nil, func(context.Context, net.Conn) error { <-ch; return nil })       // want `channel receive blocks the loop; use async.Recv`
	go async.Run(ctx, func(context.Context) error { <-ch; return nil })                      // want `channel receive blocks the loop; use async.Recv`
}

func callbacks(l *async.Loop, f *async.Future[int], t *async.Task[int], a async.Awaitable[int]) {
	l.CallSoon(func() { <-ch })           // want `a callback cannot await, so start a task and there use async.Recv`
	l.CallLater(1, func() { <-ch })       // want `a callback cannot await, so start a task and there use async.Recv`
	l.CallAt(time.Now(), func() { <-ch }) // want `a callback cannot await, so start a task and there use async.Recv`
	l.AddReader(0, func() { <-ch })       // want `a callback cannot await, so start a task and there use async.Recv`
	l.AddWriter(0, func() { <-ch })       // want `a callback cannot await, so start a task and there use async.Recv`
	f.OnDone(func(int, error) { <-ch })   // want `a callback cannot await, so start a task and there use async.Recv`
	t.OnDone(func(int, error) { <-ch })   // want `a callback cannot await, so start a task and there use async.Recv`
	a.OnDone(func(int, error) { <-ch })   // want `a callback cannot await, so start a task and there use async.Recv`
	l.CallSoon(func() { time.Sleep(1) })  // want `a callback cannot await, so use Loop.CallLater`
}

var _ = async.WithErrorHandler(func(error) { <-ch }) // want `a callback cannot await, so start a task and there use async.Recv`

func scopesOnTheLoop(ctx context.Context, q *queue.Queue[int], t *async.Task[int]) {
	async.Spawn(ctx, func(ctx context.Context) error {
		async.Scope(ctx, func(context.Context) error { <-ch; return nil })                // want `channel receive blocks the loop; use async.Recv`
		async.Shield(ctx, func(context.Context) error { <-ch; return nil })               // want `channel receive blocks the loop; use async.Recv`
		async.Timeout(ctx, 1, func(context.Context) (int, error) { <-ch; return 0, nil }) // want `channel receive blocks the loop; use async.Recv`
		timeout.Do(ctx, 1, func(context.Context) error { <-ch; return nil })              // want `channel receive blocks the loop; use async.Recv`
		for range q.All(ctx) {
			<-ch // want `channel receive blocks the loop; use async.Recv`
		}
		for range wait.AsCompleted(ctx, t) {
			<-ch // want `channel receive blocks the loop; use async.Recv`
		}
		return nil
	})
}

func scopesOffTheLoop(ctx context.Context, q *queue.Queue[int]) {
	async.Scope(ctx, func(context.Context) error { <-ch; return nil })
	async.Timeout(ctx, 1, func(context.Context) (int, error) { <-ch; return 0, nil })
	for range q.All(ctx) {
		<-ch
	}
}

func offloaded(ctx context.Context, wg *sync.WaitGroup) {
	async.Spawn(ctx, func(ctx context.Context) error {
		go func() { <-ch }()
		go time.Sleep(1)
		go timeout.Do(ctx, 1, func(context.Context) error { <-ch; return nil })
		wg.Go(func() { <-ch })
		time.AfterFunc(1, func() { <-ch })
		context.AfterFunc(ctx, func() { <-ch })
		async.ToThread(ctx, func(context.Context) (int, error) { <-ch; return 0, nil })
		async.ToGoroutine(ctx, func(context.Context) (int, error) { <-ch; return 0, nil })
		threadpool.Submit(ctx, nil, func(context.Context) (int, error) { <-ch; return 0, nil })

		jobs := []func(context.Context) (int, error){func(context.Context) (int, error) { <-ch; return 0, nil }}
		gather.Map(ctx, 1, jobs, async.ToThread[int])

		async.ToThread(ctx, func(ctx context.Context) (int, error) {
			async.Spawn(ctx, func(context.Context) error { <-ch; return nil }) // want `channel receive blocks the loop; use async.Recv`
			return <-ch, nil
		})
		return nil
	})
}
