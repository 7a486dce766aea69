package sched

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/aio/aio/internal/errs"
)

// PanicError is a recovered panic. Public aliases name it, so it cannot move to another package.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine, where it panicked
	origin
}

type origin = errs.Origin

// NewPanicError wraps what recover returned. Call it from the deferred function, while the stack of the panic is still there.
func NewPanicError(value any) *PanicError {
	return &PanicError{Value: value, Stack: debug.Stack(), origin: errs.OriginIn(callersContext())}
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

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// IsCancellation reports whether err says nothing but that ctx ended. A panic says more, whatever its value is.
func IsCancellation(ctx context.Context, err error) bool {
	return errs.OnlySaysEnded[*PanicError](ctx, err)
}
