package main

import (
	"context"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// debounce calls act with the last item of each burst, once no other has come for the time quiet. When in is closed, it
// acts on the item that it holds, and returns.
func debounce[T any](ctx context.Context, in *queue.Queue[T], quiet time.Duration, act func(context.Context, T) error) error {
	var (
		latest          T
		holding, closed bool
	)
	arrives := in.GetCase(func(v T, ok bool) error {
		if ok {
			latest, holding = v, true
		}
		closed = !ok
		return nil
	})
	flush := func() error {
		holding = false
		return act(ctx, latest)
	}
	for !closed {
		var settles async.Case // The zero Case never happens.
		if holding {
			settles = async.TimerCase(quiet, flush)
		}
		if err := async.Select(ctx, arrives, settles); err != nil {
			return err
		}
	}
	if holding {
		return flush()
	}
	return nil
}
