package async

import (
	"context"
	"time"

	"github.com/aio/aio/future"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// Task is the handle of a function that runs on a loop. Any goroutine may use it.
//
// Its methods are Await, Result, Err, IsDone, Done, OnDone, Cancel, Cancelled, Ignore, Name, State and String, and from Go
// 1.27 on Then. They are documented at [task.Task].
type Task[T any] = task.Task[T]

// Future is a result that somebody will set, once. Any goroutine may use it.
//
// Its methods are SetResult, SetError, Await, Result, Err, IsDone, Done, OnDone, Cancel, Cancelled, Ignore and String. They are
// documented at [future.Future].
type Future[T any] = future.Future[T]

// Group is a set of tasks that [WithGroup] waits for. Only its own loop may use it.
//
// Its methods are Spawn and Cancel, and from Go 1.27 on Go. They are documented at [task.Group].
type Group = task.Group

// Awaitable is a [Future] or a [Task] whose value is a T. Its methods are documented at [future.Awaitable].
type Awaitable[T any] = future.Awaitable[T]

// Waitable is a [Future] or a [Task], whatever the type of its value. Its methods are documented at [future.Waitable].
type Waitable = future.Waitable

// PanicError is the error of a task, job or callback that panicked. Its field Value is what was passed to panic, and Stack is
// the stack where that happened. See [loopimpl.PanicError].
type PanicError = loopimpl.PanicError

// When Wait returns; see [wait.Until].
const (
	AllCompleted   = wait.AllCompleted
	FirstCompleted = wait.FirstCompleted
	FirstError     = wait.FirstError
)

// Go queues fn as a new task on ctx's loop, and returns its handle. It does not switch tasks, and any goroutine may call it.
//
// fn's ctx ends when ctx does, when the handle's Cancel is called, when the loop closes, or when fn returns. fn runs even if
// that has happened first, so its defers do. If ctx is a task's own, the new task outlives that task's return. If it is that
// of a [Timeout] or a group, the new task is cancelled when that returns.
//
// If nobody reads the task's error, it goes to the error handler. If ctx has no loop or a closed one, or fn is nil, the handle
// has already failed. Go is the same as [task.Go].
func Go[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...task.Option) *Task[T] {
	return task.Go(ctx, fn, opts...)
}

// Spawn is [Go] for a function that has no value.
func Spawn(ctx context.Context, fn func(context.Context) error, opts ...task.Option) *Task[struct{}] {
	return task.Spawn(ctx, fn, opts...)
}

// Named gives a task a name for error reports, snapshots, execution traces and CPU profiles.
func Named(name string) task.Option { return task.Named(name) }

// NewFuture returns a pending future on ctx's loop. The end of ctx does nothing to it. If ctx has no loop, or a closed one, the
// future has already failed with [ErrNoLoop] or [ErrClosed]. NewFuture is the same as [future.New].
func NewFuture[T any](ctx context.Context) *Future[T] { return future.New[T](ctx) }

// Gather waits for all of aws and returns their values, in argument order. It returns early with the first error, even if that is
// a cancellation, and with ctx's error if ctx ends first.
//
// Gather only watches. The others run on, and an error of theirs that nobody reads goes to the error handler. To have a failure
// cancel them, pass functions to [gather.All], or to [gather.All2] if their types differ.
//
// To mix tasks and futures, name the interface: Gather[Awaitable[int]](ctx, f, t). Gather is the same as [gather.Gather].
func Gather[A Awaitable[T], T any](ctx context.Context, aws ...A) ([]T, error) {
	return gather.Gather(ctx, aws...)
}

// Wait waits as until says, and splits aws into those that are done and those that are not, each in argument order. It reads no
// result. If ctx ends first, it returns the split with ctx's error, and cancels nothing.
//
// To mix types, name the interface: Wait[Waitable](ctx, until, f, t). Wait is the same as [wait.Wait].
func Wait[A Waitable](ctx context.Context, until wait.Until, aws ...A) (done, pending []A, err error) {
	return wait.Wait(ctx, until, aws...)
}

// Timeout calls fn in the caller, with a ctx that ends after d on the loop's clock or when ctx does. Calls that take no ctx, such
// as Conn.Read, obey it too. Timeout returns only when fn has, with what fn returned, and then cancels the tasks that fn
// started on that ctx.
//
// It is the same as [timeout.Timeout]. For a function that has no value, use [timeout.Do].
func Timeout[T any](ctx context.Context, d time.Duration, fn func(context.Context) (T, error)) (T, error) {
	return timeout.Timeout(ctx, d, fn)
}

// WithGroup calls body with a new group, and returns when body and every task that was added to the group have returned.
//
// The first failure cancels the rest, and WithGroup returns every real error, joined. If ctx ends, the group is cancelled;
// WithGroup still waits for it, and returns ctx's error unless it has a real one. It is the same as [task.WithGroup].
func WithGroup(ctx context.Context, body func(ctx context.Context, g *Group) error) error {
	return task.WithGroup(ctx, body)
}

// ToThread runs CPU work on the loop's pool, which has GOMAXPROCS workers by default, and returns its result. fn runs beside
// the loop's tasks, so it must not touch what they share.
//
// If ctx ends while fn is queued, fn never runs and ToThread returns ctx's error. If fn is running, its ctx ends, and ToThread
// still waits for it and returns what it returns. It is the same as [threadpool.ToThread].
func ToThread[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return threadpool.ToThread(ctx, fn)
}

// ToGoroutine runs a call that waits, such as a query, on a goroutine of its own, and returns its result. fn runs beside the
// loop's tasks, so it must not touch what they share.
//
// If ctx has ended, fn does not run and ToGoroutine returns ctx's error. If it ends later, so does fn's ctx, and ToGoroutine
// still waits for fn. For a call that ignores its ctx, use [threadpool.Abandonable]. ToGoroutine is the same as
// [threadpool.ToGoroutine].
func ToGoroutine[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return threadpool.ToGoroutine(ctx, fn)
}
