package await

import (
	"context"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// owned is a task that runs the user's code for a caller, who waits for it and may be anywhere. It is no proxy task,
// so closing cancels it with the first.
type owned struct {
	task   sched.Task
	caller Caller
}

// runOwned starts o on l, as spec describes, and returns its result, whose value the body leaves in value. If the body has not
// claimed the function, it returns why instead: ctx has ended, or l is closing. f is the caller's fiber.
func runOwned[T any](ctx context.Context, f *sched.Fiber, l *sched.Loop, o *owned, spec *sched.Spec, value *T) (T, error) {
	ctx = o.caller.Link(ctx, f)
	defer o.caller.Unlink()
	if err := o.caller.RunTask(ctx, f, l, &o.task, spec); err != nil {
		var zero T
		return zero, err
	}
	return sched.Outcome(o.task.Result(), value)
}

// Task runs fn as a task of l and returns what it returns, or returns why fn never ran. origin is the address of the
// user's function.
func Task[T any](ctx context.Context, op string, l *sched.Loop, fn func(context.Context) (T, error), origin uintptr) (T, error) {
	f, err := sched.Begin(sched.Of(ctx), op)
	switch {
	case err != nil:
	case origin == 0:
		err = errs.NilFunc(op)
	case ctx == nil:
		err = errs.NilContext(op)
	default:
		err = ctx.Err()
	}
	if err != nil {
		var zero T
		return zero, err
	}
	c := &ownedCall[T]{fn: fn}
	return runOwned(ctx, f, l, &c.owned, &sched.Spec{Op: op, Body: c, Origin: origin}, &c.value)
}

// ownedCall is an owned, and its body, for a function that has a value.
type ownedCall[T any] struct {
	owned
	fn    func(context.Context) (T, error)
	value T
}

// Call implements sched.Body.
func (c *ownedCall[T]) Call(ctx context.Context) (err error) {
	if ctx.Err() != nil || !c.caller.Claim() {
		return ctx.Err()
	}
	c.value, err = c.fn(ctx)
	return err
}
