package async_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/async"
)

func Example() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		hits := map[string]int{} // shared without a lock
		count := func(word string) *async.Task[int] {
			return async.Go(ctx, func(ctx context.Context) (int, error) {
				hits[word]++
				return len(word), async.Sleep(ctx, time.Millisecond)
			})
		}
		lengths, err := async.Gather(ctx, count("go"), count("await"), count("go"))
		fmt.Println(lengths, hits)
		return err
	})
	fmt.Println(err)
	// Output:
	// [2 5 2] map[await:1 go:2]
	// <nil>
}

func ExampleShield() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		worker := async.Spawn(ctx, func(ctx context.Context) error {
			err := async.Sleep(ctx, time.Hour)
			return errors.Join(err, async.Shield(ctx, func(ctx context.Context) error {
				defer fmt.Println("cleaned up")
				return async.Sleep(ctx, time.Millisecond)
			}))
		})
		worker.Cancel()
		_, err := worker.Await(ctx)
		return err
	})
	fmt.Println(err)
	// Output:
	// cleaned up
	// context canceled
}

func ExampleLoop_Bind() {
	loop, err := async.NewLoop()
	if err != nil {
		panic(err)
	}
	stopped := make(chan error)
	go func() { stopped <- loop.RunForever() }()

	ctx := loop.Bind(context.Background())
	fmt.Println(async.Go(ctx, func(context.Context) (string, error) { return "from the loop", nil }).Await(ctx))

	fmt.Println(loop.Close(), <-stopped)
	// Output:
	// from the loop <nil>
	// <nil> <nil>
}
