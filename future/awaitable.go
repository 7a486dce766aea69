// Package future defines [Future], a result that somebody will set, and the interfaces that it shares with task.Task.
//
// A future connects code that calls back to code that awaits. One side calls [Future.SetResult] or [Future.SetError], once,
// and any number of others call [Future.Await]. Any goroutine may call any method. In a task, an await suspends the task; on
// a plain goroutine it blocks that goroutine alone.
//
// # Mixing tasks and futures
//
// Both are an [Awaitable] of their value's type, and both are a [Waitable] whatever that type is. To pass a mixture to one
// call, name the interface, as in async.Gather[async.Awaitable[int]](ctx, f, t).
//
// # Errors that nobody reads
//
// An error must not go unnoticed. One that nobody reads, through Await, Result, Err or OnDone, goes to the loop's error
// handler when its future is collected, or at the latest when the loop closes. [Future.Ignore] says that this is not wanted.
package future

import (
	"context"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

var (
	// ErrPending is the error of Result before there is a result.
	ErrPending = errs.ErrPending
	// ErrAlreadyDone is the error of setting a future that is done.
	ErrAlreadyDone = errs.ErrAlreadyDone
)

type sealed = sched.Sealed

// Waitable is a future or a task, whatever the type of its value. Only aio's own types implement it.
type Waitable interface {
	sealed

	// IsDone reports whether there is a result.
	IsDone() bool
	// Done returns a channel that is closed once there is a result. It is for goroutines: a task awaits instead.
	Done() <-chan struct{}
	// Err returns the result's error, or nil if there is no result yet.
	Err() error
	// Cancel asks for an early end, and reports false if there is a result already.
	Cancel() bool
	// Cancelled reports whether the result is a cancellation, as opposed to a value or a real error.
	Cancelled() bool
}

// Awaitable is a future or a task whose value is a T.
type Awaitable[T any] interface {
	Waitable

	// Await waits for the result and returns it. If ctx ends first, it returns ctx's error and cancels nothing.
	Await(ctx context.Context) (T, error)
	// Result returns the result, or ErrPending if there is none yet.
	Result() (T, error)
	// OnDone has the loop call fn with the result. remove reports whether it kept fn from being called.
	OnDone(fn func(T, error)) (remove func() bool)
}

// Result is a value or an error.
type Result[T any] struct {
	Value T
	Err   error
}

// PanicError is the error of a task, job or callback that panicked. Its field Value is what was passed to panic, and Stack is
// the stack where that happened. It prints both, and unwraps to Value if that is an error.
type PanicError = loopimpl.PanicError
