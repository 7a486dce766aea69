package errs

import (
	"errors"
	"log/slog"
)

// ErrGoexit is the error of a body that called runtime.Goexit.
var ErrGoexit = errors.New("ended by runtime.Goexit")

// Log is the default error handler. It also takes the errors that have no loop to go to.
func Log(err error) { slog.ErrorContext(ContextOf(err), "aio: unhandled error", "error", err) }
