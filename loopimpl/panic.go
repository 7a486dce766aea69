package loopimpl

import (
	"fmt"

	"github.com/aio/aio/internal/errs/origin"
)

// PanicError is the error of a callback, task or job that panicked. Programs know it as async.PanicError. Like [ErrClosed], it is
// defined here because every other package builds on this one.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine, where it panicked

	source //nolint:unused // Package origin calls the methods that it promotes.
}

type source = origin.Origin //nolint:unused // The alias keeps the field unexported.

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
