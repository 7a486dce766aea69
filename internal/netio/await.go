package netio

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/aio/aio/internal/offloop"
	"github.com/aio/aio/internal/proxy"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/waits"
	"github.com/aio/aio/loopimpl"
)

// ByProxy has a proxy task of l call fn, and returns its error. The task obeys the innermost scope of the caller, whose
// fiber is f. If that is a job outside any scope, it obeys the job's ctx once it has to wait. g may be nil.
func ByProxy(l *sched.Loop, f *sched.Fiber, op string, g proxy.Guard, fn func(*sched.Fiber) error) error {
	ctx, request := f.Context(), proxy.Request{Loop: l, Op: op, Guard: g}
	if job := offloop.UnscopedJob(); f == nil && job != nil {
		request.IfWaiting = job.Context()
		if own, ok := g.(guard); ok {
			request.AlwaysParks = own.socket.usesGoroutines()
		}
	}
	err := request.Run(ctx, f, func(_ context.Context, f *sched.Fiber) error { return fn(f) })
	switch {
	case errors.Is(err, loopimpl.ErrClosed):
		return fmt.Errorf("%w: %w", net.ErrClosed, loopimpl.ErrClosed)
	case err == context.Canceled || err == context.DeadlineExceeded: //nolint:errorlint // Only a bare one has yet to be wrapped.
		return Interrupted(err)
	}
	return err
}

// await makes the awaiting call op on side d: it calls fn in the calling task, or else in a proxy task.
func (s *Socket) await(op string, d *side, fn func(*sched.Fiber) error) error {
	f, err := s.loop.Begin(op)
	switch {
	case err != nil:
		return err
	case f.Loop() == s.loop:
		return fn(f)
	}
	return ByProxy(s.loop, f, op, guard{s, d}, fn)
}

// Acquire takes lock for a call that has had no effect yet, so a caller off the loop may leave while this waits. It obeys the
// innermost scope of f's task.
func Acquire(f *sched.Fiber, lock *waits.Permits, op string) error {
	ctx := f.Context()
	if lock.Available() {
		return interruptedIfErr(lock.Acquire(ctx, f, op))
	}
	proxy.Pause(f)
	err := lock.Acquire(ctx, f, op)
	if !proxy.Resume(f) && err == nil {
		lock.Release()
		err = context.Canceled
	}
	return interruptedIfErr(err)
}

func interruptedIfErr(err error) error {
	if err != nil {
		return Interrupted(err)
	}
	return nil
}
