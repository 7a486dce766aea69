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

func ExampleSemaphore() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		permits := lock.NewSemaphore(ctx, 2)
		running, most := 0, 0
		defer func() { fmt.Println("at most", most, "at once") }()
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for range 5 {
				g.Spawn(func(ctx context.Context) error {
					if err := permits.Acquire(ctx); err != nil {
						return err
					}
					defer permits.Release()
					running++
					defer func() { running-- }()
					most = max(most, running)
					return async.Yield(ctx)
				})
			}
			return nil
		})
	})
	// Output: at most 2 at once
}

func ExampleEvent() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		loaded := lock.NewEvent(ctx)
		var greeting string
		async.Spawn(ctx, func(context.Context) error {
			greeting = "hello"
			loaded.Set()
			return nil
		})
		if err := loaded.Wait(ctx); err != nil {
			return err
		}
		fmt.Println(greeting)
		return nil
	})
	// Output: hello
}

func ExampleCond() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		mu := lock.NewMutex(ctx)
		changed, stock := lock.NewCond(mu), 0
		for range 3 {
			async.Spawn(ctx, func(ctx context.Context) error {
				if err := mu.Lock(ctx); err != nil {
					return err
				}
				defer mu.Unlock()
				stock++
				changed.Broadcast()
				return nil
			})
		}
		if err := mu.Lock(ctx); err != nil {
			return err
		}
		defer mu.Unlock() // Wait returns holding the lock, also when it fails.
		for stock < 3 {
			if err := changed.Wait(ctx); err != nil {
				return err
			}
		}
		fmt.Println(stock, "in stock")
		return nil
	})
	// Output: 3 in stock
}

func ExampleBarrier() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		allReady := lock.NewBarrier(ctx, 2)
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, name := range []string{"a", "b"} {
				g.Spawn(func(ctx context.Context) error {
					fmt.Println(name, "is ready")
					if err := allReady.Wait(ctx); err != nil {
						return err
					}
					fmt.Println(name, "starts")
					return nil
				})
			}
			return nil
		})
	})
	// Output:
	// a is ready
	// b is ready
	// b starts
	// a starts
}
