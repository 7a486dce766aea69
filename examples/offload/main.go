// Offload prints the SHA-256 of every regular file under a folder, as sha256sum would. The thread pool does the hashing,
// so the loop stays free to redraw a progress line.
//
//	go run ./examples/offload FOLDER
//
// Symbolic links, pipes and devices in the folder are left out. A file that cannot be read is reported and the rest go
// on; that, or Ctrl-C, makes the exit status 1.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/task"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("offload: ")
	if len(os.Args) != 2 || os.Args[1] == "" {
		fmt.Fprintln(os.Stderr, "usage: offload FOLDER")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills

	var count tally
	err := async.Run(ctx, func(ctx context.Context) error { return hashTree(ctx, os.Args[1], &count) })
	fmt.Fprintln(os.Stderr, count)
	switch {
	case ctx.Err() != nil:
		log.Fatal("interrupted")
	case err != nil:
		log.Fatal(err)
	case count.failed > 0:
		os.Exit(1)
	}
}

// tally is shared by two tasks, which need no lock for it.
type tally struct{ hashed, failed int }

func (t tally) String() string { return fmt.Sprintf("%d hashed, %d failed", t.hashed, t.failed) }

func hashTree(ctx context.Context, root string, count *tally) error {
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		defer g.Cancel() // ends the progress task
		g.Spawn(func(ctx context.Context) error {
			for async.Sleep(ctx, 100*time.Millisecond) == nil {
				fmt.Fprintf(os.Stderr, "%v\r", count)
			}
			return nil
		})

		// Reading folders can block, so a goroutine does it, and the queue keeps it from running far ahead.
		found := queue.New[file](ctx, 64)
		g.Spawn(func(ctx context.Context) error {
			defer found.Close()
			_, err := async.ToGoroutine(ctx, func(ctx context.Context) (struct{}, error) {
				return struct{}{}, walk(root, func(f file) error { return found.Put(ctx, f) })
			})
			return err
		})

		// A queue of handles lets files be hashed side by side, and still be printed in order.
		hashing := queue.New[*async.Task[file]](ctx, 64)
		g.Spawn(func(ctx context.Context) error {
			defer hashing.Close()
			for f, err := range found.All(ctx) {
				if err != nil {
					return err
				}
				t := task.GoIn(g, func(ctx context.Context) (file, error) { return async.ToThread(ctx, f.hash) })
				if err := hashing.Put(ctx, t); err != nil {
					return err
				}
			}
			return nil
		})
		return report(ctx, hashing, count)
	})
}

func report(ctx context.Context, hashing *queue.Queue[*async.Task[file]], count *tally) error {
	for t, err := range hashing.All(ctx) {
		if err != nil {
			return err
		}
		f, err := t.Await(ctx)
		if err != nil {
			return err
		}
		if f.err != nil {
			log.Print(f.err)
			count.failed++
			continue
		}
		// Printing blocks too, when the output goes to a pager.
		if _, err := async.ToGoroutine(ctx, func(context.Context) (int, error) { return fmt.Println(f.line()) }); err != nil {
			return err
		}
		count.hashed++
	}
	return nil
}
