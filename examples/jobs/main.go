// Jobs runs shell commands side by side, and prints their output line by line behind each one's number.
//
//	go run ./examples/jobs -limit 2 -timeout 1m 'go vet ./...' 'go test ./...' 'sleep 1; echo done'
//
// A job is over when its shell exits, its time is up, or jobs gets Ctrl-C or SIGTERM. On Unix, what it has started is
// then killed with it, except a process that has left its process group, as setsid does. Such a process has a quarter of
// a second to finish its output. One job's failure does not stop the others, but makes the exit status 1. A line of more
// than 64 KiB is printed in pieces.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
)

var (
	limit     = flag.Int("limit", runtime.NumCPU(), "how many jobs run at once")
	timeLimit = flag.Duration("timeout", 10*time.Minute, "how long each job may run")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("jobs: ")
	flag.Parse()
	switch {
	case flag.NArg() == 0:
		log.Fatal("no commands; pass each as one argument, such as 'echo hello'")
	case *limit < 1:
		log.Fatalf("-limit is %d; pass 1 or more", *limit)
	case *timeLimit <= 0:
		log.Fatalf("-timeout is %v; pass a positive duration", *timeLimit)
	}
	// Dying of a lost terminal or a closed pipe would leave the jobs running.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt, syscall.SIGTERM) }) // a second Ctrl-C kills
	err := async.Run(ctx, run)
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	out := newConsole(ctx)
	var jobs []job
	for i, command := range flag.Args() {
		jobs = append(jobs, job{prefix: fmt.Sprintf("[%d] ", i+1), command: command, out: out})
	}
	succeeded, err := gather.Map(ctx, *limit, jobs, func(ctx context.Context, j job) (bool, error) {
		err := j.run(ctx, *timeLimit)
		if err == nil || ctx.Err() != nil {
			return err == nil, ctx.Err()
		}
		return false, out.print(ctx, os.Stderr, j.prefix+"failed: "+err.Error())
	})
	if err := out.close(ctx); err != nil {
		return err
	}
	if failed := slices.DeleteFunc(succeeded, func(ok bool) bool { return ok }); len(failed) > 0 {
		return fmt.Errorf("%d of %d failed", len(failed), len(jobs))
	}
	return err
}
