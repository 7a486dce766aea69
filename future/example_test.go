package future_test

import (
	"context"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/future"
)

func Example() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		answer := future.New[int](ctx)
		go func() { _ = answer.SetResult(42) }() // any goroutine may set it
		fmt.Println(answer.Await(ctx))
		return nil
	})
	// Output: 42 <nil>
}
