package flow

import (
	"context"
	"fmt"
	"slices"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// Merge returns a stream of the items of all of ins, as they come, which ends when all of them have. The items of one
// input keep their order, and inputs that are ready take turns. It takes ahead one item from each input, and one more.
//
// The failure of one input stops the others, and so does the end of ctx or of the range. After a failure Merge yields
// every real error, joined.
func Merge[T any](ins ...Stream[T]) Stream[T] {
	const op = "flow.Merge"
	for i, in := range ins {
		if in == nil {
			return failing[T](fmt.Errorf("%s: input %d: %w", op, i, errNilStream))
		}
	}
	ins = slices.Clone(ins)
	return stage(op, 1, func(ctx context.Context, out *queue.Queue[T]) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, in := range ins {
				g.Spawn(func(ctx context.Context) error {
					return each(ctx, in, func(v T) error { return out.Put(ctx, v) })
				})
			}
			return nil
		})
	})
}
