package main

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

// retry calls try until it succeeds, at most attempts times, and returns the last result. Each pause is random, up to a
// ceiling that doubles, so that clients which failed together do not come back together.
func retry[T any](ctx context.Context, attempts int, try func(context.Context) (T, error)) (T, error) {
	ceiling := 100 * time.Millisecond
	for attempt := 1; ; attempt++ {
		v, err := try(ctx)
		if err == nil || attempt >= attempts || ctx.Err() != nil {
			return v, err
		}
		pause := time.Duration(async.Rand(ctx).Int64N(int64(ceiling)))
		if err := async.Sleep(ctx, pause); err != nil {
			return v, err
		}
		ceiling = min(2*ceiling, 10*time.Second)
	}
}
