package jobs

import (
	"context"
	"net"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

type cache struct{ entries map[string]int }

func (c *cache) set(key string) {
	c.entries[key] = 1 // want `^a job's write to c.entries races with the tasks that use that map; return the result, and store it in the task$`
}

func (c *cache) handle(ctx context.Context, _ net.Conn) error {
	if c.entries[""] > 0 {
		return nil
	}
	_, err := async.ToThread(ctx, func(context.Context) (int, error) { c.set(""); return 0, nil })
	return err
}

func oneCacheForAllConnections(ctx context.Context) {
	c := new(cache)
	stream.Serve(ctx, nil, c.handle)
}

func besideAnEarlierTask(ctx context.Context) {
	async.Run(ctx, func(ctx context.Context) error {
		seen := map[int]int{}
		async.Spawn(ctx, func(context.Context) error { print(seen[0]); return nil })
		_, err := async.ToThread(ctx, func(context.Context) (int, error) {
			seen[0]++ // want `a job's write to seen`
			return 0, nil
		})
		return err
	})
}

var prices = map[string]int{}

func refreshedInTheBackground(ctx context.Context) {
	async.Spawn(ctx, func(ctx context.Context) error {
		_, err := async.ToGoroutine(ctx, func(context.Context) (int, error) {
			delete(prices, "") // want `a job's write to prices`
			return 0, nil
		})
		return err
	})
	stream.Serve(ctx, nil, func(context.Context, net.Conn) error { print(prices[""]); return nil })
}

func startedInALoop(ctx context.Context) {
	shared := map[int]int{}
	for i := range 2 {
		own := map[int]int{}
		async.Spawn(ctx, func(ctx context.Context) error {
			async.ToThread(ctx, func(context.Context) (int, error) {
				shared[i] = 1 // want `a job's write to shared`
				own[i] = 1
				return 0, nil
			})
			print(shared[i], own[i])
			return nil
		})
	}
}

func loadedBeforeServing(ctx context.Context) {
	first, second := map[int]int{}, map[int]int{}
	async.Run(ctx, func(ctx context.Context) error {
		async.ToThread(ctx, func(context.Context) (int, error) { first[0] = 1; return 0, nil })
		loader := async.Go(ctx, func(ctx context.Context) (int, error) {
			return async.ToThread(ctx, func(context.Context) (int, error) { second[0] = 1; return 0, nil })
		})
		loader.Await(ctx)
		return stream.Serve(ctx, nil, func(context.Context, net.Conn) error { print(first[0], second[0]); return nil })
	})
}

func builtAndThenSwapped(ctx context.Context, current *cache) {
	stream.Serve(ctx, nil, func(ctx context.Context, _ net.Conn) error {
		fresh := &cache{entries: map[string]int{}}
		async.ToThread(ctx, func(context.Context) (int, error) { fresh.entries[""] = 1; return 0, nil })
		current.entries = fresh.entries
		return nil
	})
}

func guarded(ctx context.Context, mu *sync.Mutex, hits map[int]int) {
	stream.Serve(ctx, nil, func(ctx context.Context, _ net.Conn) error {
		async.ToThread(ctx, func(context.Context) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			hits[0]++
			return 0, nil
		})
		mu.Lock()
		defer mu.Unlock()
		print(hits[0])
		return nil
	})
}
