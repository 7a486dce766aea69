// Readiness turns AddReader into an await. Three tasks wait on three pipes, and resume in the order in which the pipes
// turn readable. Where the loop has no selector, as on Windows, it fails with errors.ErrUnsupported.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/aio/aio/async"
)

func main() {
	if err := async.Run(context.Background(), run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		writers := map[string]*os.File{}
		for _, name := range []string{"A", "B", "C"} {
			r, w, err := os.Pipe()
			if err != nil {
				return err
			}
			defer w.Close()
			writers[name] = w
			g.Spawn(func(ctx context.Context) error {
				defer r.Close()
				fmt.Println(name, "waiting")
				if err := readable(ctx, r); err != nil {
					return err
				}
				fmt.Println(name, "readable")
				return nil
			})
		}
		for _, name := range []string{"B", "C", "A"} {
			if err := async.Sleep(ctx, 100*time.Millisecond); err != nil {
				return err
			}
			if _, err := writers[name].WriteString("x"); err != nil { // an empty pipe has room, so this cannot block
				return err
			}
		}
		return nil
	})
}

// readable suspends the task until a read of f would not block, or until ctx ends.
func readable(ctx context.Context, f *os.File) error {
	ready := async.NewFuture[struct{}](ctx)
	// The callback repeats for as long as f is readable; only its first result counts.
	watch, err := async.RunningLoop(ctx).AddReader(f.Fd(), func() { _ = ready.SetResult(struct{}{}) })
	if err != nil {
		return err
	}
	defer watch.Cancel()
	_, err = ready.Await(ctx)
	return err
}
