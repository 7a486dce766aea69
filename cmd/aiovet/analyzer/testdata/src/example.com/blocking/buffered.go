package blocking

import (
	"context"

	"github.com/aio/aio/async"
)

func handOver(ctx context.Context, n int, given chan int) {
	result, results, unbuffered := make(chan int, 1), make(chan int, n), make(chan int, 0)
	replaced := make(chan int, 1)
	replaced = given
	for range n {
		async.Spawn(ctx, func(context.Context) error {
			results <- 1
			return nil
		})
	}
	async.Spawn(ctx, func(context.Context) error {
		result <- 1
		unbuffered <- 1 // want `channel send`
		replaced <- 1   // want `channel send`
		for {
			results <- 1 // want `channel send`
		}
	})
}
