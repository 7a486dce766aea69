package main

import (
	"context"

	"github.com/aio/aio/async"
)

// flights holds the loads that are under way, by key. It is for the tasks of one loop.
type flights[K comparable, V any] map[K]*async.Task[V]

// do returns the result of load, which the callers that overlap on one key share. A caller whose ctx ends stops waiting,
// and the load goes on for the others.
func (f flights[K, V]) do(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	flight := f[key]
	if flight == nil {
		flight = async.Go(context.WithoutCancel(ctx), func(ctx context.Context) (V, error) {
			defer delete(f, key)
			return load(ctx)
		})
		f[key] = flight
	}
	return flight.Await(ctx)
}
