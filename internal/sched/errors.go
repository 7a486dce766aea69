package sched

import (
	"context"
	"errors"
	"fmt"
	"reflect"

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

// NilContext is the error of a call that was given a nil ctx.
func NilContext(op string) error {
	return fmt.Errorf("%s: ctx is nil; pass the task's ctx, or context.Background()", op)
}

// IsCancellation reports whether err says nothing but that ctx ended. errors.Is would not do: it would also accept a
// cancellation joined with a real error.
func IsCancellation(ctx context.Context, err error) bool {
	ctxErr := ctx.Err()
	// The bare error is the usual one, and the walk would make each of a crowd of cancelled tasks grow its stack.
	return ctxErr != nil && (err == ctxErr || wrapsOnly(err, ctxErr, context.Cause(ctx))) //nolint:errorlint // See above.
}

func wrapsOnly(err, ctxErr, cause error) bool {
	defer func() { _ = recover() }() // a nil pointer in an error may panic in Unwrap; that is a failure, not the loop's end
	return onlyLeaves(err, ctxErr, cause)
}

//nolint:errorlint // This walks the tree itself, one level at a time.
func onlyLeaves(err, ctxErr, cause error) bool {
	if same(err, cause) {
		return true
	}
	switch e := err.(type) {
	case *PanicError:
		return false
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); inner != nil {
			return onlyLeaves(inner, ctxErr, cause)
		}
	case interface{ Unwrap() []error }:
		inner := e.Unwrap()
		for _, branch := range inner {
			if branch != nil && !onlyLeaves(branch, ctxErr, cause) {
				return false
			}
		}
		if len(inner) > 0 {
			return true
		}
	}
	return errors.Is(err, ctxErr) // a leaf may stand for it through an Is method, as those of package net do
}

// same is a == b, which would panic on an error that is a slice or a map.
func same(a, b error) bool {
	return reflect.ValueOf(a).Comparable() && a == b //nolint:errorlint // Identity is the question.
}

// Join is errors.Join, except that a single error comes back as it is.
func Join(errs ...error) error {
	var only error
	for _, err := range errs {
		if err != nil && only != nil {
			return errors.Join(errs...)
		} else if err != nil {
			only = err
		}
	}
	return only
}

// CheckFuncs returns an error if one of fns is nil.
func CheckFuncs[T any](op string, fns []func(context.Context) (T, error)) error {
	for i, fn := range fns {
		if fn == nil {
			return fmt.Errorf("%s: function %d is nil; pass one to run", op, i)
		}
	}
	return nil
}
