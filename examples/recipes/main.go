// Recipes runs each of the helpers in docs/recipes.md once, and prints what it did. Each has a file of its own, to copy.
//
//	go run ./examples/recipes
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
)

func main() {
	for _, show := range []func(context.Context) error{showRetry, showRateLimit, showPool} {
		if err := async.Run(context.Background(), show); err != nil {
			log.Fatal(err)
		}
	}
}

// inTasks calls fn in n tasks at once.
func inTasks(ctx context.Context, n int, fn func(context.Context) error) error {
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for range n {
			g.Spawn(fn)
		}
		return nil
	})
}

func showRetry(ctx context.Context) error {
	attempts := 0
	_, err := retry(ctx, 5, func(context.Context) (string, error) {
		attempts++
		if attempts < 3 {
			return "", errors.New("busy")
		}
		return "done", nil
	})
	fmt.Printf("retry: attempt %d succeeded\n", attempts)
	return err
}

func showRateLimit(ctx context.Context) error {
	limiter, start := rate.NewLimiter(20, 1), async.Now(ctx)
	err := inTasks(ctx, 5, func(ctx context.Context) error { return waitForToken(ctx, limiter) })
	fmt.Printf("rate limit: 5 calls at 20 a second took %v\n", async.Now(ctx).Sub(start).Round(10*time.Millisecond))
	return err
}

func showPool(ctx context.Context) error {
	opened := 0
	p := pool[io.ReadCloser]{slots: lock.NewSemaphore(ctx, 3), open: func(context.Context) (io.ReadCloser, error) {
		opened++
		return io.NopCloser(strings.NewReader("")), nil
	}}
	err := inTasks(ctx, 10, func(ctx context.Context) error {
		return p.use(ctx, func(ctx context.Context, _ io.ReadCloser) error { return async.Sleep(ctx, 10*time.Millisecond) })
	})
	fmt.Printf("pool: 10 users shared %d resources\n", opened)
	return errors.Join(err, p.close())
}
