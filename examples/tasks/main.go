// Tasks runs two tasks that sleep at the same time, so it takes two seconds and not three.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/aio/aio/async"
)

func main() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		a := async.Spawn(ctx, func(ctx context.Context) error { return work(ctx, "A", 2*time.Second) })
		b := async.Spawn(ctx, func(ctx context.Context) error { return work(ctx, "B", time.Second) })
		_, err := async.Gather(ctx, a, b)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

func work(ctx context.Context, name string, d time.Duration) error {
	fmt.Println(name, "start")
	if err := async.Sleep(ctx, d); err != nil {
		return err
	}
	fmt.Println(name, "end")
	return nil
}
