package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// From returns a stream of items, which it ranges over in its consumer's task, taking nothing ahead. So items must not
// block: for a source that does, use Generate. Once ctx has ended, From takes no further item and yields ctx's error.
func From[T any](items iter.Seq[T]) Stream[T] {
	const op = "flow.From"
	if items == nil {
		return failing[T](fmt.Errorf("%s: the iterator is nil; pass one such as slices.Values(items)", op))
	}
	return func(ctx context.Context) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) {
			loop := sched.Of(ctx)
			// Each item counts as an await, so that an endless source lets other tasks and timers run.
			mayGoOn := func() bool {
				err := begin(ctx, loop, op)
				if err != nil {
					yieldError(yield, err)
				}
				return err == nil
			}
			if !mayGoOn() {
				return
			}
			for v := range items {
				if !yield(v, nil) || !mayGoOn() {
					return
				}
			}
		}
	}
}

// Generate returns a stream of what fn emits, and then of fn's error. It runs fn in a task of its own, so the groups and
// timeouts of fn never enclose the consumer. When the range ends, so does fn's ctx, and the range waits for fn.
//
// One emitted item can wait for the consumer, and while one does, emit waits. If fn's ctx or the caller's innermost scope
// ends first, emit returns that error and has emitted nothing. An item for which emit has returned nil is yielded even if
// ctx then ends. Until fn returns, any task or goroutine may call emit.
func Generate[T any](fn func(ctx context.Context, emit func(T) error) error) Stream[T] {
	const op = "flow.Generate"
	if fn == nil {
		return failing[T](errs.NilFunc(op))
	}
	return stage(op, 1, func(ctx context.Context, w *window[T]) error {
		return fn(ctx, func(v T) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := w.out.Put(callersScope(w.loop), v)
			if errors.Is(err, queue.ErrClosed) {
				return cmp.Or(ctx.Err(), context.Canceled)
			}
			return err
		})
	})
}

// callersScope returns the ctx that a call without one obeys: the caller's innermost scope, or else the ctx of its job.
func callersScope(loop *sched.Loop) context.Context {
	f := loop.Caller()
	if f == nil {
		if job := sched.UnscopedJob(); job != nil {
			return job.Context()
		}
	}
	return f.Context()
}

// Tick returns an endless stream that yields once in every interval, on the loop's clock, counted from the start of the
// range. As with a time.Ticker, the ticks do not drift, each is the time at which it was due, and a slow consumer gets one
// tick for all that it has missed. If ctx ends, Tick yields its error.
func Tick(every time.Duration) Stream[time.Time] {
	const op = "flow.Tick"
	if every <= 0 {
		return failing[time.Time](fmt.Errorf("%s: the interval is %v; pass a positive one", op, every))
	}
	return func(ctx context.Context) iter.Seq2[time.Time, error] {
		return func(yield func(time.Time, error) bool) {
			due := async.Now(ctx).Add(every)
			for {
				if err := async.Sleep(ctx, due.Sub(async.Now(ctx))); err != nil {
					yieldError(yield, err)
					return
				}
				late := max(async.Now(ctx).Sub(due), 0)
				if !yield(due, nil) {
					return
				}
				due = due.Add(late.Truncate(every)).Add(every)
			}
		}
	}
}
