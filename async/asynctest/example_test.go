package asynctest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
)

// t stands in for a test's *testing.T, or for GinkgoT().
var t printingT

type printingT struct{}

func (printingT) Helper()               {}
func (printingT) Failed() bool          { return false }
func (printingT) Logf(string, ...any)   {}
func (printingT) Fatalf(string, ...any) { fmt.Println("a seed loses an update") }

func ExampleRun() {
	asynctest.Run(t, func(ctx context.Context) error {
		err := async.Sleep(ctx, 24*time.Hour) // takes no real time
		fmt.Println(async.Now(ctx).Format(time.DateOnly))
		return err
	})
	// Output: 2000-01-02
}

func ExampleSettle() {
	asynctest.Run(t, func(ctx context.Context) error {
		quick := async.Spawn(ctx, async.Yield)
		slow := async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })
		err := asynctest.Settle(ctx)
		fmt.Println(quick.IsDone(), slow.IsDone())
		return err
	})
	// Output: true false
}

func ExampleAdvance() {
	asynctest.Run(t, func(ctx context.Context) error {
		ticks := 0
		async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, time.Second) == nil {
				ticks++
			}
			return nil
		})
		err := asynctest.Advance(ctx, time.Minute)
		fmt.Println(ticks)
		return err
	})
	// Output: 60
}

func ExampleExplore() {
	asynctest.Explore(t, 200, func(ctx context.Context) error {
		count, step := 0, async.NewFuture[int](ctx)
		_ = step.SetResult(1)
		add := func(ctx context.Context) error {
			before := count
			n, err := step.Await(ctx) // may switch tasks, although the result is there
			count = before + n
			return err
		}
		if _, err := async.Gather(ctx, async.Spawn(ctx, add), async.Spawn(ctx, add)); err != nil || count == 2 {
			return err
		}
		return fmt.Errorf("the count is %d", count)
	})
	// Output: a seed loses an update
}
