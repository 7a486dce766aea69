package main

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/aio/aio/async"
)

// onEveryCore runs main on a loop for each core, and blocks until all have returned. The first failure cancels the others.
func onEveryCore(ctx context.Context, main func(ctx context.Context, core int) error) error {
	loops, ctx := errgroup.WithContext(ctx)
	for core := range runtime.GOMAXPROCS(0) {
		loops.Go(func() error {
			return async.Run(ctx, func(ctx context.Context) error { return main(ctx, core) })
		})
	}
	return loops.Wait()
}
