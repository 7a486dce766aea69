package threadpool_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/threadpool"
)

func ExampleToThread() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		sum, err := threadpool.ToThread(ctx, func(context.Context) ([32]byte, error) { return sha256.Sum256(nil), nil })
		fmt.Printf("%x\n", sum[:4])
		return err
	})
	// Output: e3b0c442
}

func ExampleAbandonable() {
	answers := make(chan string)
	defer close(answers)
	ask := func(context.Context) (string, error) { return <-answers, nil } // It stands for a client that takes no ctx.
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		_, err := async.Timeout(ctx, time.Millisecond, func(ctx context.Context) (string, error) {
			return threadpool.Abandonable(ctx, ask)
		})
		fmt.Println(err)
		return nil
	})
	// Output: context deadline exceeded
}

func ExampleSubmit() {
	one := threadpool.New(1) // Its jobs run one at a time, in order.
	defer one.Close()
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		count := 0
		next := func(context.Context) (int, error) {
			count++
			return count, nil
		}
		fmt.Println(async.Gather(ctx, threadpool.Submit(ctx, one, next), threadpool.Submit(ctx, one, next)))
		return nil
	})
	// Output: [1 2] <nil>
}
