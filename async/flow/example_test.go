package flow_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/loopimpl/sim"
)

func Example() {
	words := flow.From(slices.Values([]string{"one", "two", "three"}))
	loud := flow.Map(words, 2, func(ctx context.Context, word string) (string, error) {
		return async.ToThread(ctx, func(context.Context) (string, error) { return strings.ToUpper(word), nil })
	})
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		for batch, err := range flow.Batch(loud, 2, time.Minute)(ctx) {
			if err != nil {
				return err
			}
			fmt.Println(batch)
		}
		return nil
	}))
	// Output:
	// [ONE TWO]
	// [THREE]
	// <nil>
}

func ExampleGenerate() {
	countdown := flow.Generate(func(ctx context.Context, emit func(int) error) error {
		for n := 3; n > 0; n-- {
			if err := emit(n); err != nil {
				return err
			}
			if err := async.Sleep(ctx, time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	})
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(flow.Collect(ctx, countdown))
		return nil
	})
	// Output: [3 2 1] <nil>
}

// show prints each item of in with the time at which it came, on a virtual clock.
func show[T any](in flow.Stream[T]) {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		start := async.Now(ctx)
		for v, err := range in(ctx) {
			if err != nil {
				return err
			}
			fmt.Println(async.Now(ctx).Sub(start), v)
		}
		return nil
	}, async.WithLoop(sim.New()))
	if err != nil {
		fmt.Println(err)
	}
}

// spaced yields one of words in every interval.
func spaced(every time.Duration, words ...string) flow.Stream[string] {
	return flow.Throttle(flow.From(slices.Values(words)), every)
}

func ExampleThrottle() {
	show(flow.Throttle(flow.From(slices.Values([]int{1, 2, 3})), time.Second))
	// Output:
	// 0s 1
	// 1s 2
	// 2s 3
}

func ExampleDebounce() {
	typed := spaced(100*time.Millisecond, "a", "ai", "aio")
	show(flow.Debounce(typed, time.Second))
	// Output: 200ms aio
}

func ExampleBatch() {
	show(flow.Batch(spaced(2*time.Second, "a", "b", "c"), 100, 3*time.Second))
	// Output:
	// 3s [a b]
	// 4s [c]
}

func ExampleMerge() {
	show(flow.Merge(spaced(3*time.Second, "a", "b"), spaced(2*time.Second, "x", "y")))
	// Output:
	// 0s a
	// 0s x
	// 2s y
	// 3s b
}

func ExampleMap() {
	delays := flow.From(slices.Values([]time.Duration{2 * time.Second, time.Second}))
	show(flow.Map(delays, 2, func(ctx context.Context, d time.Duration) (string, error) {
		return "slept for " + d.String(), async.Sleep(ctx, d)
	}))
	// Output:
	// 2s slept for 2s
	// 2s slept for 1s
}
