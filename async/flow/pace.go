package flow

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/sched"
)

// Debounce returns a stream of those items of in that no other follows within quiet, and of the last. It yields each when
// quiet has passed, and the last as soon as in ends.
//
// Debounce takes at most two items ahead. While it holds two it does not read in, so the items that pile up behind a slow
// consumer count as one burst. If in fails or ctx ends, it yields the items that it holds and then the error.
func Debounce[T any](in Stream[T], quiet time.Duration) Stream[T] {
	const op = "flow.Debounce"
	switch {
	case in == nil:
		return failing[T](nilStream(op))
	case quiet <= 0:
		return failing[T](fmt.Errorf("%s: the quiet time is %v; pass a positive one", op, quiet))
	}
	return windowed(op, func(ctx context.Context, w *window[T]) error {
		var (
			latest, none T
			timer        *async.Handle // nil unless latest is an item
		)
		flush := func() {
			if timer != nil {
				timer.Cancel()
				w.deliver(latest)
				latest, timer = none, nil
			}
		}
		defer flush()
		return each(ctx, &w.input, in, func(v T) bool {
			if timer != nil {
				timer.Cancel()
			}
			// The quiet time starts only when in is read again, since until then a later item would go unseen.
			w.waitBelow(ctx, 1)
			latest, timer = v, async.RunningLoop(ctx).CallLater(quiet, flush)
			return true
		})
	})
}

// Throttle returns a stream of every item of in, with at least the time every between one and the next, on the loop's
// clock. The first item does not wait, a pause saves up no credit, and the stream ends as soon as in does.
//
// Throttle runs in its consumer's task, and takes an item only when the consumer asks for one. If ctx ends, it stops
// waiting: it yields the items that it and earlier stages hold at once, so that none is lost, and then ctx's error.
func Throttle[T any](in Stream[T], every time.Duration) Stream[T] {
	const op = "flow.Throttle"
	switch {
	case in == nil:
		return failing[T](nilStream(op))
	case every <= 0:
		return failing[T](fmt.Errorf("%s: the interval is %v; pass a positive one", op, every))
	}
	return func(ctx context.Context) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) {
			if err := begin(ctx, sched.Of(ctx), op); err != nil {
				yieldError(yield, err)
				return
			}
			var (
				input    input
				last     time.Time
				sleepErr error // It is not ctx's error if the loop has closed under a goroutine's range.
				more     = true
			)
			inner := input.open(ctx)
			defer input.close()
			err := each(inner, &input, in, func(v T) bool {
				if wait := every - async.Now(ctx).Sub(last); !last.IsZero() && wait > 0 {
					sleepErr = async.Sleep(ctx, wait)
				}
				last = async.Now(ctx)
				more = yield(v, nil)
				return more && (sleepErr == nil || ctx.Err() != nil)
			})
			if err == nil {
				err = sleepErr
			}
			if more && err != nil {
				yieldError(yield, err)
			}
		}
	}
}
