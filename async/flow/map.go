package flow

import (
	"context"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
)

// Map returns a stream of fn's results for the items of in, in the order of the items. Each call of fn is a task. To
// compute on every core, call async.ToThread in fn.
//
// Map takes at most limit items ahead, counting the calls under way and the results that wait to be yielded. So one slow
// call holds up the rest once limit items lie behind it: if the calls vary, choose a generous limit, or use MapUnordered.
//
// A failure of fn or of in cancels the calls under way, and so does the end of ctx or of the range. After a failure Map
// yields the results up to the first one that is missing, and then every real error, joined.
func Map[In, Out any](in Stream[In], limit int, fn func(context.Context, In) (Out, error)) Stream[Out] {
	const op = "flow.Map"
	if err := checkMap(op, in, limit, fn); err != nil {
		return failing[Out](err)
	}
	return windowed(op, func(ctx context.Context, w *window[Out]) error {
		type result struct {
			value Out
			done  bool
		}
		var pending container.Deque[*result]
		return spawnEach(ctx, in, limit, w, func(item In) func(context.Context) error {
			r := new(result)
			pending.PushBack(r)
			return func(ctx context.Context) (err error) {
				r.value, err = fn(ctx, item)
				r.done = err == nil
				for pending.Len() > 0 && pending.Front().done {
					w.deliver(pending.PopFront().value)
				}
				return err
			}
		})
	})
}

// MapUnordered is Map, except that it yields each result as soon as it is there. After a failure it yields the result of
// every call that succeeded, and then every real error, joined.
func MapUnordered[In, Out any](in Stream[In], limit int, fn func(context.Context, In) (Out, error)) Stream[Out] {
	const op = "flow.MapUnordered"
	if err := checkMap(op, in, limit, fn); err != nil {
		return failing[Out](err)
	}
	return windowed(op, func(ctx context.Context, w *window[Out]) error {
		return spawnEach(ctx, in, limit, w, func(item In) func(context.Context) error {
			return func(ctx context.Context) error {
				v, err := fn(ctx, item)
				if err == nil {
					w.deliver(v)
				}
				return err
			}
		})
	})
}

func checkMap[In, Out any](op string, in Stream[In], limit int, fn func(context.Context, In) (Out, error)) error {
	switch {
	case in == nil:
		return nilStream(op)
	case limit < 1:
		return fmt.Errorf("%s: the limit is %d; pass 1 or more", op, limit)
	case fn == nil:
		return errs.NilFunc(op)
	}
	return nil
}

// spawnEach runs a task for each item of in, with at most limit results promised to w, and waits for the tasks. It calls
// bodyFor in the order of the items.
func spawnEach[In, Out any](ctx context.Context, in Stream[In], limit int, w *window[Out],
	bodyFor func(In) func(context.Context) error,
) error {
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		return each(ctx, in, func(item In) error {
			w.promise()
			g.Spawn(bodyFor(item))
			return w.waitBelow(ctx, limit)
		})
	})
}
