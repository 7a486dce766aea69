// Package flow builds pipelines over streams of items, with back-pressure from the consumer to the source.
//
// A stream is a function that returns an iterator, so a plain range consumes it:
//
//	for page, err := range flow.Map(urls.All, 8, fetch)(ctx) {
//
// Each function here says how many items it takes ahead of its consumer. A pipeline holds no more than the sum of those,
// however long its stream is.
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
// It starts when it is ranged over, each time anew, on the loop that ctx names. An error is its last item. If ctx ends,
// that is ctx's error, unless a stage has a real one. A panic in a stage's task is a *async.PanicError.
//
// However the range ends, even by a panic, all that it started has ended by then. Items that were taken ahead, from a
// queue too, are then lost, and a real error that can no longer be yielded goes to the loop's error handler.
//
// Any goroutine may range over a stream.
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
