package flow

import (
	"context"
	"fmt"
	"slices"

	"github.com/aio/aio/async"
)

// Merge returns a stream of the items of all of ins, as they come, which ends when all of them have. The items of one
// input keep their order, and inputs that are ready take turns. It takes ahead one item from each input.
//
// The failure of one input stops the others, and so does the end of ctx or of the range. Merge then yields the items that
// it and its inputs hold, and after those every real error, joined, or else ctx's error.
func Merge[T any](ins ...Stream[T]) Stream[T] {
	const op = "flow.Merge"
	for i, in := range ins {
		if in == nil {
			return failing[T](fmt.Errorf("%s: input %d: %w", op, i, errNilStream))
		}
	}
	ins = slices.Clone(ins)
	return windowed(op, func(ctx context.Context, w *window[T]) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, in := range ins {
				g.Spawn(func(ctx context.Context) error {
					return each(ctx, &w.input, in, func(v T) bool {
						w.deliver(v)
						_ = w.waitForTake(ctx, w.loop.Running()) // The items and their inputs wait in the same order.
						return true
					})
				})
			}
			return nil
		})
	})
}
