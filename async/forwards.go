package async

import (
	"context"
	"time"

	"github.com/aio/aio/future"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

type (
	// Future is a result that somebody will set. For its methods, see [future.Future].
	Future[T any] = future.Future[T]
	// Task is the handle of a function that runs on a loop. For its methods, see [task.Task].
	Task[T any] = task.Task[T]
	// Awaitable is [future.Awaitable], a Future or a Task of T.
	Awaitable[T any] = future.Awaitable[T]
	// Waitable is [future.Waitable], a Future or a Task of any type.
	Waitable = future.Waitable
	// Group is a set of tasks that WithGroup waits for. For its methods, see [task.Group].
	Group = task.Group
	// PanicError is [future.PanicError], a recovered panic with its stack.
	PanicError = future.PanicError
)

// When Wait returns; see [wait.Until].
const (
	AllCompleted   = wait.AllCompleted
	FirstCompleted = wait.FirstCompleted
	FirstError     = wait.FirstError
)

// Go is [task.Go]: it starts fn as a task, which the end of ctx cancels, and returns its handle.
func Go[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...task.Option) *Task[T] {
	return task.Go(ctx, fn, opts...)
}

// Spawn is [task.Spawn]: Go for a function that has no value.
func Spawn(ctx context.Context, fn func(context.Context) error, opts ...task.Option) *Task[struct{}] {
	return task.Spawn(ctx, fn, opts...)
}

// Named is [task.Named]: it gives a task a name.
func Named(name string) task.Option { return task.Named(name) }

// NewFuture is [future.New]: it returns a pending future on ctx's loop.
func NewFuture[T any](ctx context.Context) *Future[T] { return future.New[T](ctx) }

// Gather is [gather.Gather]: it returns the values of aws, or the first error. If ctx ends first, it returns ctx's error
// and cancels nothing.
func Gather[A Awaitable[T], T any](ctx context.Context, aws ...A) ([]T, error) {
	return gather.Gather(ctx, aws...)
}

// Wait is [wait.Wait]: it waits as until says, and splits aws. If ctx ends first, it returns ctx's error and cancels
// nothing.
func Wait[A Waitable](ctx context.Context, until wait.Until, aws ...A) (done, pending []A, err error) {
	return wait.Wait(ctx, until, aws...)
}

// Timeout is [timeout.Timeout]: it calls fn with a ctx that ends after d or when ctx does, and returns what fn returns.
func Timeout[T any](ctx context.Context, d time.Duration, fn func(context.Context) (T, error)) (T, error) {
	return timeout.Timeout(ctx, d, fn)
}

// WithGroup is [task.WithGroup]: it calls body and waits for the tasks that it adds. A failure or the end of ctx cancels
// them, and it still waits.
func WithGroup(ctx context.Context, body func(ctx context.Context, g *Group) error) error {
	return task.WithGroup(ctx, body)
}

// ToThread is [threadpool.ToThread]: it runs CPU work on the loop's pool. The end of ctx drops fn if it is queued, and
// otherwise ends its ctx and waits for it.
func ToThread[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return threadpool.ToThread(ctx, fn)
}

// ToGoroutine is [threadpool.ToGoroutine]: it runs a call that waits on a goroutine of its own. The end of ctx ends fn's
// ctx, and it waits for fn.
func ToGoroutine[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return threadpool.ToGoroutine(ctx, fn)
}
