//go:build go1.27

package task_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aio/aio/async"
)

func ExampleTask_Then() {
	load := func(context.Context) (string, error) { return "42", nil }
	parse := func(_ context.Context, text string) (int, error) { return strconv.Atoi(text) }
	save := func(_ context.Context, n int) (bool, error) { return n == 42, nil }
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			fmt.Println(g.Go(load).Then(ctx, parse).Then(ctx, save).Await(ctx))
			return nil
		})
	})
	// Output: true <nil>
}
