package task_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/task"
)

func ExampleGo() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		t := task.Go(ctx, func(context.Context) (int, error) { return 6 * 7, nil }, task.Named("answer"))
		fmt.Println(t.Name(), t.State())
		fmt.Println(t.Await(ctx))
		return nil
	})
	// Output:
	// answer pending
	// 42 <nil>
}

func ExampleWithGroup() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		return task.WithGroup(ctx, func(_ context.Context, g *task.Group) error {
			g.Spawn(func(ctx context.Context) error {
				defer fmt.Println("the sleeper has ended")
				return async.Sleep(ctx, time.Hour)
			})
			g.Spawn(func(context.Context) error { return errors.New("disk full") })
			return nil
		})
	}))
	// Output:
	// the sleeper has ended
	// disk full
}

func ExampleGoIn() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		return task.WithGroup(ctx, func(ctx context.Context, g *task.Group) error {
			answer := task.GoIn(g, func(context.Context) (int, error) { return 42, nil })
			fmt.Println(answer.Await(ctx))
			return nil
		})
	})
	// Output: 42 <nil>
}

func ExampleTask_Ignore() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fail := func(context.Context) error { return errors.New("unreachable") }
		task.Spawn(ctx, fail, task.Named("prefetch")).Ignore()
		task.Spawn(ctx, fail, task.Named("save"))
		return nil
	}, async.WithErrorHandler(func(err error) { fmt.Println(err) }))
	// Output: nobody read the error of task save: unreachable
}

func ExampleTask_String() {
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		t := task.Go(ctx, func(context.Context) (int, error) { return 42, nil }, task.Named("load"))
		fmt.Println(t)
		_, err := t.Await(ctx)
		fmt.Println(t)
		return err
	})
	// Output:
	// task load (pending)
	// task load (done: 42)
}
