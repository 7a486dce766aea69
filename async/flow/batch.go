package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
)

// Batch returns a stream of the items of in, in slices that the consumer may keep. A batch is complete when it has size
// items, or when in ends, or when within has passed since its first item came and the consumer is waiting for it. So a
// batch goes on filling while the consumer is busy, and a slower consumer gets larger batches. None is empty.
//
// Batch takes at most size items ahead. If in fails or ctx ends, it yields the partial batch and then the error.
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
			due   bool
		)
		flush := func() {
			if len(batch) > 0 {
				timer.Cancel()
				w.deliver(batch)
				batch, due = nil, false
			}
		}
		defer flush()
		flushIfWanted := func() {
			if due && w.wanted() {
				flush()
			}
		}
		w.asked.notify = flushIfWanted
		expire := func() {
			due = true
			flushIfWanted()
		}
		return each(ctx, &w.input, in, func(v T) bool {
			batch = append(batch, v)
			if len(batch) == 1 {
				timer = async.RunningLoop(ctx).CallLater(within, expire)
			}
			if len(batch) == size {
				flush()
			}
			w.waitBelow(ctx, 1)
			return true
		})
	})
}
