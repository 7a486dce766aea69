package errs

import (
	"errors"
	"log/slog"

	"github.com/aio/aio/internal/errs/origin"
)

// ErrGoexit is the error of a body that called runtime.Goexit.
var ErrGoexit = errors.New("ended by runtime.Goexit")

// Log is the default error handler. It also takes the errors that have no loop to go to.
func Log(err error) { slog.ErrorContext(origin.ContextOf(err), "aio: unhandled error", "error", err) }
