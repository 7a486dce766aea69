package future_test

import (
	"context"
	"errors"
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

func ExampleFuture_Ignore() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		receipt := future.New[int](ctx)
		receipt.Ignore()
		_ = receipt.SetError(errors.New("lost"))
		fmt.Println(receipt)
		return nil
	}, async.WithErrorHandler(func(err error) { fmt.Println("reported:", err) }))
	// Output: future (done, failed: lost)
}
