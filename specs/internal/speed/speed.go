// Package speed is the work that aio is timed on, each piece beside the same work in plain Go.
//
// Its benchmarks are for profiling: go test -bench . ./specs/speed. The module specs/compare times the same functions
// for the table in the manual.
package speed

import (
	"context"
	"fmt"
	"runtime"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

// Timer is the part of testing.B that keeps set-up out of a measurement.
type Timer interface {
	StartTimer()
	StopTimer()
}

// Work does n operations. It is given t stopped, and runs it for the operations alone. A wrong result panics.
type Work func(t Timer, n int)

// OnOneProcessor returns work that runs with a GOMAXPROCS of 1.
func OnOneProcessor(work Work) Work {
	return func(t Timer, n int) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		work(t, n)
	}
}

// onLoop runs main on a default loop.
func onLoop(main func(context.Context), opts ...async.Option) {
	must(async.Run(context.Background(), func(ctx context.Context) error {
		main(ctx)
		return nil
	}, opts...))
}

// listen opens a listener on loopback, which stays open until ctx ends.
func listen(ctx context.Context) *stream.Listener {
	l, err := stream.Listen(ctx, "tcp", anyPort)
	must(err)
	context.AfterFunc(ctx, func() { _ = l.Close() }) // This also keeps the collector from closing it.
	return l
}

const anyPort = "127.0.0.1:0"

// share returns worker i's part of n operations.
func share(n, workers, i int) int { return (n + i) / workers }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func expect[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprintf("speed: got %v, want %v", got, want))
	}
}
