package errs

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrGoexit is the error of a body that called runtime.Goexit.
var ErrGoexit = errors.New("ended by runtime.Goexit")

// PanicError is a recovered panic.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine, where it panicked
}

// Recovered wraps what recover returned. Call it from the deferred function, while the stack of the panic is still there.
func Recovered(value any) *PanicError { return &PanicError{Value: value, Stack: debug.Stack()} }

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Log is the default error handler. It also takes the errors that have no loop to go to.
func Log(err error) { slog.Error("aio: unhandled error", "error", err) }
