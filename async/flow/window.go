package flow

import (
	"context"
	"iter"

	"github.com/aio/aio/async/queue"
)

// window is the output of a stage that must not wait to deliver a result, and waits before it takes more input instead.
// It belongs to the stage's loop.
type window[T any] struct {
	out *queue.Queue[T]
	// The consumer puts a receipt here for each result that it takes. A counter would not do, since it may be off the loop.
	receipts *queue.Queue[struct{}]
	// ahead counts the results that have been promised, and whose receipts have not been read.
	ahead int
}

// promise counts a result that will be delivered.
func (w *window[T]) promise() { w.ahead++ }

// deliver passes on a result that has been promised. If the consumer has left, the result is dropped.
func (w *window[T]) deliver(v T) { w.out.TryPut(v) }

// waitBelow waits until fewer than limit of the promised results are still to be taken.
func (w *window[T]) waitBelow(ctx context.Context, limit int) error {
	for w.ahead >= limit {
		if _, err := w.receipts.Get(ctx); err != nil {
			return err
		}
		w.ahead--
	}
	return nil
}

// windowed is stage for a producer that delivers through a window.
func windowed[T any](op string, produce func(context.Context, *window[T]) error) Stream[T] {
	return func(ctx context.Context) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) {
			receipts := queue.New[struct{}](ctx, queue.Unbounded)
			results := stage(op, queue.Unbounded, func(ctx context.Context, out *queue.Queue[T]) error {
				return produce(ctx, &window[T]{out: out, receipts: receipts})
			})
			for v, err := range results(ctx) {
				if err == nil {
					_ = receipts.Put(ctx, struct{}{}) // This fails only when ctx or the loop has ended, and so has the stage.
				}
				if !yield(v, err) {
					return
				}
			}
		}
	}
}
