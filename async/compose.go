package async

import (
	"context"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/errs/origin"
	"github.com/aio/aio/task"
)

// RunValue is [Run] for a function that has a value, which it returns along with Run's error. If ctx ends, so does main's
// ctx, and RunValue still waits for main.
func RunValue[T any](ctx context.Context, main func(context.Context) (T, error), opts ...Option) (T, error) {
	var value T
	var body func(context.Context) error
	if main != nil {
		body = func(ctx context.Context) (err error) {
			value, err = main(ctx)
			return err
		}
	}
	err := run(ctx, "async.RunValue", body, opts)
	return value, err
}

// Then starts a task that awaits a and calls fn with its value, and returns the handle of that task. Any goroutine may
// call it.
//
// If a fails, fn is not called, and the new task fails with the same error. So an error passes down a chain, and is
// reported once if nobody reads it at the end. If a is cancelled, so is the new task.
//
// The new task is cancelled as one from [Go] is, which does nothing to a, and leaves a's error unread. If a has its value
// by then, fn is still called, with a ctx that has ended. A task that is started on a group's ctx is no member of the
// group, so await it before the group's body returns.
//
// From Go 1.27 on, a [Task] also has Then as a method.
func Then[T, U any](ctx context.Context, a Awaitable[T], fn func(context.Context, T) (U, error), opts ...task.Option) *Task[U] {
	body, launch := await.Then("async.Then", a, fn)
	return task.Go(ctx, body, append([]task.Option{opaque.Value[task.Option](launch)}, opts...)...)
}

// DoInThread is [ToThread] for a function that has no value. The end of ctx drops fn if it is queued, and otherwise ends
// its ctx and waits for it.
func DoInThread(ctx context.Context, fn func(context.Context) error) error {
	return withoutValue(ctx, "async.DoInThread", ToThread, fn)
}

// DoInGoroutine is [ToGoroutine] for a function that has no value. The end of ctx ends fn's ctx, and it waits for fn.
func DoInGoroutine(ctx context.Context, fn func(context.Context) error) error {
	return withoutValue(ctx, "async.DoInGoroutine", ToGoroutine, fn)
}

func withoutValue(ctx context.Context, op string,
	offload func(context.Context, func(context.Context) (struct{}, error)) (struct{}, error), fn func(context.Context) error,
) error {
	if fn == nil {
		return errs.NilFunc(op)
	}
	_, err := offload(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// ErrorContext returns a ctx with the values of the ctx that err came from, for an error that the error handler is given.
// That is the ctx of the task or job that panicked, stalled the loop, or ended in an error which nobody read. For a future
// it is the ctx of the task that set the error. The default handler logs with it, so a slog.Handler that adds a request's
// id from the ctx finds it there.
//
// The ctx never ends, and is never nil: for any other error it has no values. An unread error keeps those values in memory
// until it is read or reported, so one whose handle they refer to is reported only when the loop closes.
func ErrorContext(err error) context.Context { return origin.ContextOf(err) }
