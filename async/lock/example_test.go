package lock_test

import (
	"context"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
)

func ExampleMutex() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		mu := lock.NewMutex(ctx)
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, name := range []string{"a", "b"} {
				g.Spawn(func(ctx context.Context) error {
					if err := mu.Lock(ctx); err != nil {
						return err
					}
					defer mu.Unlock()
					fmt.Println(name, "enters")
					defer fmt.Println(name, "leaves")
					return async.Yield(ctx)
				})
			}
			return nil
		})
	})
	// Output:
	// a enters
	// a leaves
	// b enters
	// b leaves
}
