package runner

import (
	"context"
	"errors"
	"runtime"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// Run runs main as a task of l, which is new, and then closes l.
func (l *Loop) Run(ctx context.Context, op string, main func(context.Context) error) error {
	t := new(sched.Task)
	t.Start(l.core.Bind(ctx), &sched.Spec{Op: op, Name: "main", Body: mainBody(main), Origin: callsite.Address(main)})
	r := t.Result()
	// The only run of a new loop has no thread to compare, and finding that out takes a walk of the stack.
	closed, runErr := l.drive(op, thread{}, func() error {
		defer l.core.Owner().RequestClose()
		l.awaited = r
		return l.runUntil(op, r)
	})
	if !closed {
		return runErr
	}
	err := r.Err()
	switch {
	case runErr == nil:
	case errors.Is(runErr, errs.ErrPending): // The loop was stopped or closed, and closing has ended main.
		runErr = nil
	case r.Cancelled() || errs.Same(err, loopimpl.ErrClosed): // This is only the consequence of runErr.
		err = nil
	}
	return errs.Join(runErr, err, l.shutdown.result)
}

// mainBody is the body of Run's task.
type mainBody func(context.Context) error

// Call implements sched.Body.
func (main mainBody) Call(ctx context.Context) error {
	growStack()
	return main(ctx)
}

// growStack makes the caller's stack as large as a main task needs. Doing that once, while it has few frames to adjust, saves
// a short Run a sixth of its time.
//
//go:noinline
func growStack() {
	var frame [5 << 10]byte
	runtime.KeepAlive(&frame)
}

// RunForever runs turns until Stop or Close.
func (l *Loop) RunForever() error {
	const op = "async.Loop.RunForever"
	_, err := l.drive(op, currentThread(), func() error {
		err := l.runUntil(op, nil)
		l.core.StopSpareFibers()
		return err
	})
	return err
}

// RunOnce runs one turn without waiting.
func (l *Loop) RunOnce() error {
	_, err := l.drive("async.Loop.RunOnce", currentThread(), func() error { return l.core.RunTurn(false) })
	return err
}

// RunUntilComplete runs turns until r is done, and returns its error.
func (l *Loop) RunUntilComplete(r *sched.Result) error {
	const op = "async.Loop.RunUntilComplete"
	if r == nil {
		return errs.NilHandle(op, 0)
	}
	if r.Loop() != &l.core {
		// Notify runs under a lock that waking the loop may need.
		listener := &sched.Listener{Notify: func(bool) { go l.wake() }}
		defer r.Listen(listener).Remove(listener)
	}
	closed, err := l.drive(op, currentThread(), func() error {
		l.awaited = r
		err := l.runUntil(op, r)
		if err == nil {
			_ = r.Err() // Once the run has ended, another goroutine may close the loop, which reports unread errors.
		}
		l.core.StopSpareFibers()
		return err
	})
	switch {
	case err == nil:
		return r.Err()
	case closed:
		return outcomeAfterClose(op, r, err)
	}
	return err
}

// outcomeAfterClose is the error of a run that ended in runErr before r was done, and then closed the loop.
func outcomeAfterClose(op string, r *sched.Result, runErr error) error {
	interrupted := errors.Is(runErr, errs.ErrPending)
	switch {
	case interrupted && r.IsDone() && !r.Cancelled():
		return r.Err()
	case interrupted:
		return errs.Join(errs.Closed(op), r.Err())
	case r.Failed():
		return errs.Join(runErr, r.Err())
	}
	return runErr
}

// runUntil runs turns until r, which may be nil, is done. A request to stop or close that comes first gives an ErrPending.
func (l *Loop) runUntil(op string, r *sched.Result) error {
	l.core.SetGoal(r)
	defer l.core.ClearGoal()
	requests := l.core.Owner()
	done := func() bool { return r != nil && r.IsDone() }
	for !done() {
		err := l.core.RunTurn(!requests.Interrupted())
		if err != nil && errors.Is(err, loopimpl.ErrDeadlock) && !done() {
			err = l.handleDeadlock(op, r, err)
		}
		switch {
		case err != nil:
			return err
		case !requests.Interrupted():
		case r == nil || done():
			return nil
		default:
			return errs.Misuse(op, errs.ErrPending, "the loop was stopped first, so run it again to go on")
		}
	}
	return nil
}
