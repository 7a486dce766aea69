// Package flow_test specifies streams.
package flow_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/flow"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestFlow(t *testing.T) { Suite(t, "Streams") }

var _ = CheckLeaks()

var errCleanUp = errors.New("the clean-up failed")

type ints = flow.Stream[int]

// upTo is a stream of the numbers from 0 to n-1.
func upTo(n int) ints { return counted(n, new(int)) }

// counted is upTo, and counts the items that have been taken from it.
func counted(n int, taken *int) ints {
	return flow.From(func(yield func(int) bool) {
		for i := range n {
			*taken++
			if !yield(i) {
				return
			}
		}
	})
}

// timed is a stream that has item i at times[i] seconds, and then ends with err.
func timed(err error, times ...int) ints {
	return flow.Generate(func(ctx context.Context, emit func(int) error) error {
		elapsed := Stopwatch(ctx)
		for i, at := range times {
			if err := async.Sleep(ctx, time.Duration(at)*time.Second-elapsed()); err != nil {
				return err
			}
			if err := emit(i); err != nil {
				return err
			}
		}
		return err
	})
}

func same(_ context.Context, v int) (int, error) { return v, nil }

// sleeping returns a function that takes seconds[i] over item i.
func sleeping(seconds ...int) func(context.Context, int) (int, error) {
	return func(ctx context.Context, i int) (int, error) {
		return i, async.Sleep(ctx, time.Duration(seconds[i])*time.Second)
	}
}

// flattened undoes Batch, in its consumer's task.
func flattened(in flow.Stream[[]int]) ints {
	return func(ctx context.Context) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for batch, err := range in(ctx) {
				if err != nil {
					yield(0, err)
					return
				}
				for _, v := range batch {
					if !yield(v, nil) {
						return
					}
				}
			}
		}
	}
}

// relayed passes in through Generate.
func relayed(in ints) ints {
	return flow.Generate(func(ctx context.Context, emit func(int) error) error {
		for v, err := range in(ctx) {
			if err != nil {
				return err
			}
			if err := emit(v); err != nil {
				return err
			}
		}
		return nil
	})
}

// stages are the ways to pass a stream through a task, each with the number of items that it takes ahead.
var stages = []struct {
	name  string
	ahead int
	apply func(ints) ints
}{
	{"Generate", 2, relayed},
	{"Map", 3, func(in ints) ints { return flow.Map(in, 3, same) }},
	{"MapUnordered", 1, func(in ints) ints { return flow.MapUnordered(in, 1, same) }},
	{"Merge", 1, func(in ints) ints { return flow.Merge(in, upTo(0)) }},
	{"Batch", 1, func(in ints) ints { return flattened(flow.Batch(in, 1, time.Second)) }},
	{"A chain of stages", 5, func(in ints) ints {
		return flow.Merge(flow.Map(flattened(flow.Batch(in, 1, time.Second)), 3, same))
	}},
}
