package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
)

// Batch returns a stream of the items of in, in slices that the consumer may keep. A batch is complete when it has size
// items, when within has passed since its first item came, or when in ends. None is empty.
//
// Batch takes ahead one batch, and at most one item of the next. If in fails, it yields the partial batch and then the
// error. If ctx ends, it yields ctx's error and the partial batch is lost; to keep that, end in instead, as by closing
// its queue.
func Batch[T any](in Stream[T], size int, within time.Duration) Stream[[]T] {
	const op = "flow.Batch"
	switch {
	case in == nil:
		return failing[[]T](nilStream(op))
	case size < 1:
		return failing[[]T](fmt.Errorf("%s: the size is %d; pass 1 or more", op, size))
	case within <= 0:
		return failing[[]T](fmt.Errorf("%s: the time limit is %v; pass a positive one", op, within))
	}
	return windowed(op, func(ctx context.Context, w *window[[]T]) error {
		var (
			batch []T
			timer *async.Handle
		)
		flush := func() {
			if len(batch) == 0 {
				return
			}
			timer.Cancel()
			w.promise()
			w.deliver(batch)
			batch = nil
		}
		defer flush()
		return each(ctx, in, func(v T) error {
			batch = append(batch, v)
			if len(batch) == 1 {
				timer = async.RunningLoop(ctx).CallLater(within, flush)
			}
			if len(batch) == size {
				flush()
			}
			return w.waitBelow(ctx, 1)
		})
	})
}
