// Package errs holds aio's sentinel errors and the texts that go with them, and tells a cancellation from a failure.
//
// Every error that is made here names the call, the mistake and the cure, and matches its sentinel with errors.Is.
package errs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aio/aio/loopimpl"
)

// The public packages re-export and document these.
var (
	ErrNoLoop          = errors.New("ctx has no loop")
	ErrRunning         = errors.New("the loop is running")
	ErrOffLoop         = errors.New("called off the loop's goroutine")
	ErrNotInTask       = errors.New("cannot await in a plain callback")
	ErrShutdownTimeout = errors.New("the loop gave up waiting for its tasks to end")
	ErrStalled         = errors.New("the loop is stalled")
	ErrPending         = errors.New("not done yet")
	ErrAlreadyDone     = errors.New("already done")
)

// Misuse returns an error that names the call, matches mistake, and gives the cure.
func Misuse(op string, mistake error, cure string) error {
	return fmt.Errorf("%s: %w; %s", op, mistake, cure)
}

// NoLoop is the error of a call whose ctx names no loop.
func NoLoop(op string) error {
	return Misuse(op, ErrNoLoop, "pass the ctx that async.Run gave you, or one from Loop.Bind")
}

// Unbound is the error of using a lock or a queue that has no loop.
func Unbound(op string) error {
	return fmt.Errorf("%s: this is a zero value, or was made where %w; make it with its New function, from a task's ctx", op, ErrNoLoop)
}

// Closed is the error of a call that needs a loop which has closed.
func Closed(op string) error {
	return Misuse(op, loopimpl.ErrClosed, "finish this work before the loop closes, or use a new loop")
}

// OffLoop is the error of a call that only the loop may make.
func OffLoop(op string) error {
	return Misuse(op, ErrOffLoop, "start a task with async.Go and call it there")
}

// NilFunc is the error of a call that was given a nil function.
func NilFunc(op string) error { return fmt.Errorf("%s: the function is nil; pass one to run", op) }

// NilFuncAt is the error of a call whose ith function is nil.
func NilFuncAt(op string, i int) error {
	return fmt.Errorf("%s: function %d is nil; pass one to run", op, i)
}

// NilContext is the error of a call that was given a nil ctx.
func NilContext(op string) error {
	return fmt.Errorf("%s: ctx is nil; pass the task's ctx, or context.Background()", op)
}

// NilHandle is the error of a call whose ith awaitable is nil.
func NilHandle(op string, i int) error {
	return fmt.Errorf("%s: awaitable %d is nil; pass handles from async.Go or async.NewFuture", op, i)
}

// SelfAwait is the error of a task that waits for its own end.
func SelfAwait(op string) error {
	return Misuse(op, loopimpl.ErrDeadlock, "a task cannot wait for itself, so await its handle in another task")
}

// CheckFuncs returns an error if one of fns is nil.
func CheckFuncs[T any](op string, fns []func(context.Context) (T, error)) error {
	for i, fn := range fns {
		if fn == nil {
			return NilFuncAt(op, i)
		}
	}
	return nil
}

// Printable returns s, quoted if it holds a line break or anything else that is not plain text, or has a space at either end.
func Printable(s string) string {
	if quoted := strconv.Quote(s); quoted[1:len(quoted)-1] != s || strings.TrimSpace(s) != s {
		return quoted
	}
	return s
}
