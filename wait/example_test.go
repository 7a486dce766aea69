package wait_test

import (
	"context"
	"errors"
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

func ExampleFirstSuccess() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		broken := func(context.Context) (time.Duration, error) { return 0, errors.New("unreachable") }
		fmt.Println(wait.FirstSuccess(ctx, broken, after(time.Millisecond)))
		return nil
	})
	// Output: 1ms <nil>
}

func ExampleHedge() {
	replicas := []string{"stuck", "healthy", "spare"}
	ask := func(ctx context.Context, attempt int) (string, error) {
		fmt.Println("asking", replicas[attempt])
		if replicas[attempt] == "stuck" {
			return "", async.Sleep(ctx, time.Hour)
		}
		return "an answer", async.Sleep(ctx, 10*time.Millisecond)
	}
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(wait.Hedge(ctx, 50*time.Millisecond, len(replicas), ask))
		return nil
	}, async.WithLoop(sim.New()))
	// Output:
	// asking stuck
	// asking healthy
	// an answer <nil>
}
