package flow_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/flow"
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
