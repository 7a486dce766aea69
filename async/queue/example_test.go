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

func ExampleBroadcast() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		settings := queue.NewBroadcast[string](ctx)
		latest := settings.Subscribe(1) // It holds only the newest item.
		settings.Publish("red")
		settings.Publish("green")
		settings.Close()
		for setting, err := range latest.All(ctx) {
			fmt.Println(setting, err)
		}
		fmt.Println("missed", latest.Missed())
		return nil
	})
	// Output:
	// green <nil>
	// missed 1
}
