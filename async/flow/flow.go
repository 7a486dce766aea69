// Package flow builds pipelines over streams of items, with back-pressure from the consumer to the source.
//
// A [Stream] is a function that returns an iterator, so a plain range consumes it:
//
//	for page, err := range flow.Map(urls.All, 8, fetch)(ctx) {
//
// [From], [Generate] and [Tick] make a stream, and so does the All method of a queue. [Map], [MapUnordered], [Merge],
// [Batch], [Debounce] and [Throttle] are stages, which make one stream from others. [Collect] gathers a stream into a slice.
//
// # Back-pressure
//
// A slow consumer holds back every stage before it. Each function here says how many items it takes ahead of its consumer,
// and a pipeline holds no more than the sum of those, however long its stream is.
//
// # How a range ends
//
// An error is the last item of a stream. However a range ends, even by a panic, all that it started has ended by then.
//
// If a stage fails, the range yields the items that precede the failure, and then that error joined with any others. A panic
// in a stage's task is an *async.PanicError. The items that earlier stages had taken ahead are dropped.
//
// If ctx ends, the sources take nothing more, and the calls that [Map] has under way are cancelled. The range still yields
// what the stages hold, such as finished results and a partial batch. It then yields ctx's error, or in its place a real
// error of a stage. To store those last items, the consumer works under async.Shield.
//
// If the consumer breaks, returns or panics, the items that were taken ahead are lost, even if they came from a queue, and a
// real error goes to the loop's error handler. If the loop closes while a goroutine is ranging, a stage's error goes to the
// handler then, and is still yielded if the range goes on.
//
// A mistake in the arguments, such as a limit of 0, gives a stream whose only item is an error.
package flow

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// Stream is a sequence of items that tasks produce. The All method of a queue is one.
//
// It starts when it is ranged over, each time anew, on the loop that ctx names. Any goroutine may range over it. An error is
// its last item. If ctx ends, a stream yields the items that it already holds, and then ctx's error.
type Stream[T any] = func(context.Context) iter.Seq2[T, error]

// Collect ranges over in and returns its items. If in fails or ctx ends, it returns the items so far with the error.
func Collect[T any](ctx context.Context, in Stream[T]) ([]T, error) {
	if in == nil {
		return nil, nilStream("flow.Collect")
	}
	var items []T
	for v, err := range in(ctx) {
		if err != nil {
			return items, err
		}
		items = append(items, v)
	}
	return items, nil
}

var errNilStream = errors.New("the stream is nil; pass one such as flow.From(items) or a queue's All")

func nilStream(op string) error { return fmt.Errorf("%s: %w", op, errNilStream) }

// failing returns a stream whose only item is err.
func failing[T any](err error) Stream[T] {
	return func(context.Context) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) { yieldError(yield, err) }
	}
}

func yieldError[T any](yield func(T, error) bool, err error) {
	var zero T
	yield(zero, err)
}
