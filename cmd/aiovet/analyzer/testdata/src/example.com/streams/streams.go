package streams

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/timeout"
)

var (
	ch chan int
	mu sync.Mutex
)

func idle() async.Case {
	return async.TimerCase(1, func() error { <-ch; return nil }) // want `channel receive`
}

func selects(ctx context.Context, q *queue.Queue[int]) {
	async.Spawn(ctx, func(ctx context.Context) error {
		cases := []async.Case{idle()}
		cases = append(cases, q.GetCase(func(int, bool) error { <-ch; return nil })) // want `channel receive`
		async.Select(ctx, cases...)
		async.Select(ctx, async.RecvCase(ch, func(int, bool) error { <-ch; return nil })) // want `^channel receive blocks the loop; use async.Recv$`

		mu.Lock()
		defer mu.Unlock()
		never := async.TimerCase(1, func() error { <-ch; return nil })
		_ = never
		return async.Select(ctx) // want `await of async.Select while mu is held`
	})
	go async.Select(ctx, async.TimerCase(1, func() error { <-ch; return nil }))
}

func written(context.Context) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) { yield(<-ch, nil) } // want `channel receive`
}

func flows(ctx context.Context) {
	made := flow.Generate(func(ctx context.Context, emit func(int) error) error { return emit(<-ch) })                     // want `channel receive`
	listed := flow.From(func(yield func(int) bool) { yield(<-ch) })                                                        // want `channel receive`
	mapped := flow.Map(flow.Merge(made, listed, written), 2, func(context.Context, int) (int, error) { return <-ch, nil }) // want `channel receive`

	async.Spawn(ctx, func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		for range flow.From(slices.Values([]int{}))(ctx) {
		}
		for range mapped(ctx) { // want `await of flow.Map while mu is held`
		}
		_, err := flow.Collect(ctx, mapped) // want `await of flow.Collect while mu is held`
		return err
	})
}

func pulls(ctx context.Context, q *queue.Queue[int]) {
	async.Spawn(ctx, func(ctx context.Context) error {
		iter.Pull2(q.All(ctx)) // want `^await of queue.Queue.All under iter.Pull blocks the loop; range over the iterator`
		iter.Pull(func(yield func(int) bool) {
			async.Yield(ctx) // want `await of async.Yield under iter.Pull`
		})
		next, stop := iter.Pull(slices.Values([]int{}))
		defer stop()
		next()
		return async.Yield(ctx)
	})
	go func() { iter.Pull2(q.All(ctx)) }()
}

func produce(yield func(int) bool) { yield(0) }

func yields(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		timeout.Do(ctx, 1, func(context.Context) error {
			yield(0) // want `^yield inside a group or a timeout puts the consumer's loop body inside it too; use flow.Generate$`
			return nil
		})
		async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(context.Context) error { yield(0); return nil }) // want `yield inside a group`
			produce(yield)                                                // want `yield inside a group`
			return nil
		})

		v, _ := async.Timeout(ctx, 1, func(context.Context) (int, error) {
			for v := range produce {
				return v, nil
			}
			return slices.Collect(func(yield func(int) bool) { yield(0) })[0], nil
		})
		yield(v)
		async.Select(ctx, async.TimerCase(1, func() error { yield(0); return nil }))
	}
}

func pins(ctx context.Context, early bool) {
	async.Spawn(ctx, func(context.Context) error {
		runtime.LockOSThread() // want `^a task that returns under runtime.LockOSThread crashes the program; unlock first`
		if early {
			return nil
		}
		runtime.UnlockOSThread()
		return nil
	})
	async.Spawn(ctx, func(context.Context) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return nil
	})
	async.Spawn(ctx, func(context.Context) error {
		runtime.LockOSThread()
		defer func() { runtime.UnlockOSThread() }()
		return nil
	})
	async.ToGoroutine(ctx, func(context.Context) (int, error) {
		runtime.LockOSThread()
		return 0, nil
	})
}
