package main

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

// cache keeps values for a time, and merges concurrent loads of one key. It is for the tasks of one loop.
//
// An entry is the task that loads the value, so a load under way and a finished one are awaited alike.
type cache[K comparable, V any] struct {
	ttl     time.Duration
	load    func(context.Context, K) (V, error)
	entries map[K]*async.Task[V]
}

func newCache[K comparable, V any](ttl time.Duration, load func(context.Context, K) (V, error)) *cache[K, V] {
	return &cache[K, V]{ttl: ttl, load: load, entries: map[K]*async.Task[V]{}}
}

// get returns key's value. If ctx ends first it returns ctx's error, and the load goes on for the others.
func (c *cache[K, V]) get(ctx context.Context, key K) (V, error) {
	entry, ok := c.entries[key]
	if !ok {
		// The load belongs to no request, so only closing the loop cancels it.
		entry = async.Go(context.WithoutCancel(ctx), func(ctx context.Context) (V, error) { return c.load(ctx, key) })
		c.entries[key] = entry
		loop, forget := async.RunningLoop(ctx), func() { delete(c.entries, key) }
		entry.OnDone(func(_ V, err error) {
			if err != nil {
				forget() // the next request tries again
			} else {
				loop.CallLater(c.ttl, forget)
			}
		})
	}
	return entry.Await(ctx)
}
