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

// byName is an awaiting call on the disk of ctx's loop and host.
func byName[T any](ctx context.Context, c filecap.Call, fn func(disk) (T, error)) (zero T, err error) {
	l := sched.Of(ctx)
	caller, err := l.Begin(c.Op)
	switch {
	case err != nil:
		return zero, err
	case ctx == nil:
		return zero, errs.NilContext(c.Op)
	case l == nil:
		return zero, errs.NoLoop(c.Op)
	case l.IsClosed():
		return zero, errs.Closed(c.Op)
	}
	d := diskOf(ctx, l)
	return perform(ctx, caller, d, c, func() (T, error) { return fn(d) })
}

// perform calls fn, which uses d, and returns its result; or returns ctx's error and never calls it. caller is nil on a
// plain goroutine.
func perform[T any](ctx context.Context, caller *sched.Fiber, d disk, c filecap.Call, fn func() (T, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	err = d.Perform(ctx, caller, c, func() (err error) {
		result, err = fn()
		return err
	})
	return result, err
}
