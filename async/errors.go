package async

import (
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/loopimpl"
)

// These come wrapped in an error that names the call and the cure, so test for them with errors.Is.
var (
	// ErrNoLoop means that a call needs a loop and its ctx names none. See Loop.Bind.
	ErrNoLoop = errs.ErrNoLoop
	// ErrClosed means that the loop has closed, or closed before the work was done. It is also the context.Cause of the
	// tasks that closing cancels.
	ErrClosed = loopimpl.ErrClosed
	// ErrRunning means that a running loop was asked to run, or one of its tasks asked it to close.
	ErrRunning = errs.ErrRunning
	// ErrOffLoop means that another goroutine made a call that is only for the loop's own.
	ErrOffLoop = errs.ErrOffLoop
	// ErrNotInTask means that a plain callback tried to await.
	ErrNotInTask = errs.ErrNotInTask
	// ErrDeadlock means that a task awaited itself, or that a simulation has nothing left that could wake its tasks.
	ErrDeadlock = loopimpl.ErrDeadlock
	// ErrShutdownTimeout means that closing gave up on the tasks that the error lists. See WithShutdownTimeout.
	ErrShutdownTimeout = errs.ErrShutdownTimeout
	// ErrStalled tells the error handler that a step is holding the loop. See WithStallLimit.
	ErrStalled = errs.ErrStalled
)
