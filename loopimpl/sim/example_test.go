package sim_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl/sim"
)

func Example() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		err := async.Sleep(ctx, 24*time.Hour) // takes no real time
		fmt.Println(async.Now(ctx))
		return err
	}, async.WithLoop(sim.New()))
	// Output: 2000-01-02 00:00:00 +0000 UTC
}
