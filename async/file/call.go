package file

import (
	"context"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
)

// The most virtual time that a call takes on a simulated disk.
const (
	callTime = time.Millisecond
	syncTime = 10 * time.Millisecond
)

// none is the result of a call that has only an error.
type none struct{}

// call describes a call that takes the usual time.
func call(op, name string) filecap.Call { return filecap.Call{Op: op, Name: name, Limit: callTime} }

// find returns the disk of ctx's loop and host, for the call op.
func find(ctx context.Context, op string) (disk, error) {
	switch l := sched.Of(ctx); {
	case ctx == nil:
		return disk{}, errs.NilContext(op)
	case l == nil:
		return disk{}, errs.NoLoop(op)
	case l.IsClosed():
		return disk{}, errs.Closed(op)
	default:
		return diskOf(ctx, l), nil
	}
}

// byName is an awaiting call on the disk of ctx's loop and host.
func byName[T any](ctx context.Context, c filecap.Call, fn func(context.Context, disk) (T, error)) (zero T, _ error) {
	caller, err := sched.Begin(sched.Of(ctx), c.Op)
	if err != nil {
		return zero, err
	}
	d, err := find(ctx, c.Op)
	if err != nil {
		return zero, err
	}
	return perform(ctx, caller, d, c, func(ctx context.Context) (T, error) { return fn(ctx, d) })
}

// inScope is an awaiting call on d that has no ctx, and so obeys the caller's innermost scope.
func inScope[T any](d disk, c filecap.Call, fn func(context.Context) (T, error)) (zero T, _ error) {
	caller, err := sched.Begin(d.loop, c.Op)
	if err != nil {
		return zero, err
	}
	return perform(caller.Context(), caller, d, c, fn)
}

// perform calls fn, which uses d, and returns its result; or returns ctx's error and never calls it. caller is nil on a
// plain goroutine. The ctx that fn gets is for a wait that may have no end.
func perform[T any](ctx context.Context, caller *sched.Fiber, d disk, c filecap.Call, fn func(context.Context) (T, error)) (zero T, _ error) {
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	body := &effect[T]{fn: fn}
	err := d.Perform(ctx, caller, c, body)
	return body.result, err
}

// effect is what a call does, with its result.
type effect[T any] struct {
	fn     func(context.Context) (T, error)
	result T
}

// Call implements sched.Body.
func (e *effect[T]) Call(ctx context.Context) (err error) {
	e.result, err = e.fn(ctx)
	return err
}
