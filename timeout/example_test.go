package timeout_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/timeout"
)

func ExampleDo() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		return timeout.Do(ctx, time.Millisecond, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })
	}))
	// Output: context deadline exceeded
}

func ExampleTimeout() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		answer := async.NewFuture[int](ctx)
		fmt.Println(timeout.Timeout(ctx, time.Millisecond, answer.Await))
		fmt.Println(answer) // Only the wait has ended.
		return nil
	})
	// Output:
	// 0 context deadline exceeded
	// future (pending)
}
