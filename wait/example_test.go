package wait_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/wait"
)

func after(d time.Duration) func(context.Context) (time.Duration, error) {
	return func(ctx context.Context) (time.Duration, error) { return d, async.Sleep(ctx, d) }
}

func ExampleAsCompleted() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		for t, err := range wait.AsCompleted(ctx, async.Go(ctx, after(time.Hour)), async.Go(ctx, after(time.Minute))) {
			if err != nil {
				return err
			}
			fmt.Println(t.Result())
		}
		return nil
	}, async.WithLoop(sim.New()))
	// Output:
	// 1m0s <nil>
	// 1h0m0s <nil>
}

func ExampleRace() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(wait.Race(ctx, after(time.Hour), after(time.Millisecond)))
		return nil
	})
	// Output: 1ms <nil>
}
