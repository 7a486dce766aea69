package harness

import (
	"context"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/aio/aio/async"
)

// Proc is the function of a task that has no value.
type Proc = func(context.Context) error

// Noop returns nil at once.
func Noop(context.Context) error { return nil }

// Forever waits for the end of ctx, and returns its error. It sets no timer.
func Forever(ctx context.Context) error { return AwaitErr(ctx, async.NewFuture[int](ctx)) }

// AwaitErr awaits a task or a future, and returns the error alone.
func AwaitErr[T any](ctx context.Context, a async.Awaitable[T]) error { return ErrOf(a.Await(ctx)) }

// ExpectSuccess awaits each task, and expects no error.
func ExpectSuccess[T any](ctx context.Context, tasks ...*async.Task[T]) {
	ginkgo.GinkgoHelper()
	for _, t := range tasks {
		gomega.Expect(AwaitErr(ctx, t)).To(gomega.Succeed())
	}
}

// Ended returns a child of ctx that has been cancelled.
func Ended(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

// Turns lets n turns of the loop pass, even under an ended ctx.
func Turns(ctx context.Context, n int) {
	for range n {
		_ = async.Yield(ctx)
	}
}

// Pause sleeps for d, even under an ended ctx.
func Pause(ctx context.Context, d time.Duration) {
	ginkgo.GinkgoHelper()
	gomega.Expect(async.Sleep(context.WithoutCancel(ctx), d)).To(gomega.Succeed())
}

// LetOthersRun pauses for 5 ms. On virtual time every other task then waits, since the clock moves only when nothing
// is ready.
func LetOthersRun(ctx context.Context) {
	ginkgo.GinkgoHelper()
	Pause(ctx, 5*time.Millisecond)
}

// SpawnWaiting starts fn and returns once it waits, so that successive calls queue in order under any seed.
func SpawnWaiting(ctx context.Context, fn Proc) *async.Task[struct{}] {
	ginkgo.GinkgoHelper()
	t := async.Spawn(ctx, fn)
	LetOthersRun(ctx)
	gomega.Expect(t.IsDone()).To(gomega.BeFalse(), "the task should be waiting")
	return t
}

// Stopwatch returns a function that gives the time since this call, on the clock of ctx's loop.
func Stopwatch(ctx context.Context) func() time.Duration {
	start := async.Now(ctx)
	return func() time.Duration { return async.Now(ctx).Sub(start) }
}
