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
