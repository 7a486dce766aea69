package sched

import (
	"context"
	"runtime/debug"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/errs/origin"
	"github.com/aio/aio/loopimpl"
)

// NewPanicError wraps what recover returned. Call it from the deferred function, while the stack of the panic is still there.
func NewPanicError(value any) *loopimpl.PanicError {
	err := &loopimpl.PanicError{Value: value, Stack: debug.Stack()}
	origin.Set(callersContext(), err)
	return err
}

// callersContext returns the innermost scope of the calling task, or the ctx of the calling job, or nil.
func callersContext() context.Context {
	if f := (*Loop)(nil).Caller(); f != nil {
		return f.ctx
	}
	if job := CurrentGoroutine().Job; job != nil {
		return job.Context()
	}
	return nil
}

// IsCancellation reports whether err says nothing but that ctx ended. A panic says more, whatever its value is.
func IsCancellation(ctx context.Context, err error) bool {
	return errs.OnlySaysEnded[*loopimpl.PanicError](ctx, err)
}
