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
	"github.com/aio/aio/async/flow"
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

// readAhead is how many files may be hashed, or wait to be printed, behind one that takes long.
const readAhead = 64

func hashTree(ctx context.Context, root string, count *tally) error {
	// Reading folders can block, so a goroutine does it.
	found := flow.Generate(func(ctx context.Context, emit func(file) error) error {
		return async.DoInGoroutine(ctx, func(context.Context) error { return walk(root, emit) })
	})
	// The pool hashes a file on each core, and Map keeps the results in order.
	hashed := flow.Map(found, readAhead, func(ctx context.Context, f file) (file, error) { return async.ToThread(ctx, f.hash) })

	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		defer g.Cancel() // This ends the progress task.
		g.Spawn(func(ctx context.Context) error { return showProgress(ctx, count) })
		return report(ctx, hashed, count)
	})
}

func showProgress(ctx context.Context, count *tally) error {
	for _, err := range flow.Tick(100 * time.Millisecond)(ctx) {
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%v\r", count)
	}
	return nil
}

func report(ctx context.Context, hashed flow.Stream[file], count *tally) error {
	for f, err := range hashed(ctx) {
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
