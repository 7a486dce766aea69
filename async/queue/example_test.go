package queue_test

import (
	"context"
	"fmt"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

func Example() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		q := queue.New[int](ctx, 1)
		async.Spawn(ctx, func(ctx context.Context) error {
			defer q.Close()
			for i := range 3 {
				if err := q.Put(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
		for v, err := range q.All(ctx) {
			if err != nil {
				return err
			}
			fmt.Println(v)
		}
		return nil
	})
	// Output:
	// 0
	// 1
	// 2
}
