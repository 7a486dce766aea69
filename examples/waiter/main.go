// Waiter drives a loop by hand, on which one task awaits a future that another sets four seconds later.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/aio/aio/async"
)

func main() {
	loop, err := async.NewLoop()
	if err != nil {
		log.Fatal(err)
	}
	ctx := loop.Bind(context.Background())
	err = loop.RunUntilComplete(async.Spawn(ctx, meet))
	if err := errors.Join(err, loop.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("loop finished")
}

func meet(ctx context.Context) error {
	answer := async.NewFuture[int](ctx)

	waiter := async.Spawn(ctx, func(ctx context.Context) error {
		fmt.Println("waiting")
		v, err := answer.Await(ctx)
		if err != nil {
			return err
		}
		fmt.Println("got", v)
		return nil
	})
	waker := async.Spawn(ctx, func(ctx context.Context) error {
		if err := async.Sleep(ctx, 4*time.Second); err != nil {
			return err
		}
		fmt.Println("waking")
		return answer.SetResult(12)
	})

	// Wait's own error is only ever ctx's. The tasks' errors are in their handles.
	if _, _, err := async.Wait(ctx, async.AllCompleted, waiter, waker); err != nil {
		return err
	}
	return errors.Join(waiter.Err(), waker.Err())
}
