package singleflight_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/singleflight"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/loopimpl/sim"
)

func ExampleGroup_Do() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		loads := singleflight.New[string, int](ctx)
		length := func(ctx context.Context, word string) (int, error) {
			return loads.Do(ctx, word, func(ctx context.Context) (int, error) {
				fmt.Println("loading", word)
				return len(word), async.Sleep(ctx, time.Second)
			})
		}
		fmt.Println(gather.Map(ctx, 3, []string{"go", "await", "go"}, length))
		return nil
	}, async.WithLoop(sim.New()))
	// Output:
	// loading go
	// loading await
	// [2 5 2] <nil>
}
