package values

import (
	"context"
	"iter"

	"github.com/aio/aio/async"
)

func retry(fn func())  { func() { fn() }() }
func detach(fn func()) { go func() { retry(fn) }() }

func start(ctx context.Context, fn func()) {
	async.Spawn(ctx, func(context.Context) error { retry(fn); return nil })
}

func worker() proc {
	<-ch                                                    // runs in the caller of worker, not in the task
	return func(context.Context) error { <-ch; return nil } // want `channel receive`
}

func logged(next proc) proc {
	return func(ctx context.Context) error { return next(ctx) }
}

func offloaded(next proc) proc {
	return func(ctx context.Context) error { go next(ctx); return nil }
}

func same(fn proc) proc { return fn }

func numbers() iter.Seq[int] {
	return func(yield func(int) bool) { yield(<-ch) } // want `channel receive`
}

func neverRanged() iter.Seq[int] {
	return func(yield func(int) bool) { yield(<-ch) }
}

func helpers(ctx context.Context) {
	retry(func() { <-ch })
	start(ctx, func() {
		retry(func() { <-ch }) // want `channel receive`
		detach(func() { <-ch })
		for range numbers() {
		}
		_ = neverRanged()
	})
	async.Spawn(ctx, worker())
	async.Spawn(ctx, same(func(context.Context) error { <-ch; return nil })) // want `channel receive`
	go same(func(context.Context) error { <-ch; return nil })(ctx)
	async.Spawn(ctx, logged(func(context.Context) error { <-ch; return nil })) // want `channel receive`
	async.Spawn(ctx, offloaded(func(context.Context) error { <-ch; return nil }))
	logged(func(context.Context) error { <-ch; return nil })(ctx)
}
