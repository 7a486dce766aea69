package gather_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
)

func ExampleGather2() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		name := async.Go(ctx, func(context.Context) (string, error) { return "gopher", nil })
		age := async.Go(ctx, func(context.Context) (int, error) { return 17, nil })
		fmt.Println(gather.Gather2(ctx, name, age))
		return nil
	})
	// Output: gopher 17 <nil>
}

func ExampleMap() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(gather.Map(ctx, 2, []string{"a", "b", "c"}, func(ctx context.Context, s string) (string, error) {
			return strings.ToUpper(s), async.Sleep(ctx, time.Millisecond)
		}))
		return nil
	})
	// Output: [A B C] <nil>
}
