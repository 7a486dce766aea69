// Package plain does not use aio.
package plain

import (
	"context"
	"sync"
	"time"
)

func Spawn(ctx context.Context, fn func(context.Context) error) { go fn(ctx) }

func run(ctx context.Context, mu *sync.Mutex, ch chan int) {
	Spawn(ctx, func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(1)
		ch <- 1
		select {}
	})
}
