package inspect_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
)

func ExampleSnapshot() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		for range 3 {
			async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) }, async.Named("worker"))
		}
		if err := async.Yield(ctx); err != nil {
			return err
		}
		tree, err := inspect.Snapshot(ctx, async.RunningLoop(ctx))
		if err != nil {
			return err
		}
		fmt.Print(tree)
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// tasks 4, ready 0, timers 3, descriptors 0, pool queue 0, turns 2, stalls 0
	// main #1: running
	//   worker ×3: suspended in async.Sleep
}
