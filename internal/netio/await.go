package netio

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// ReadRequest describes the call op, which reads from s, for ByProxy.
func (s *Socket) ReadRequest(op string) await.Request { return s.request(op, &s.read) }

// WriteRequest describes the call op, which writes to s, for ByProxy.
func (s *Socket) WriteRequest(op string) await.Request { return s.request(op, &s.write) }

func (s *Socket) request(op string, d *side) await.Request {
	return await.Request{Loop: s.loop, Op: op, Guard: guard{s, d}, AlwaysParks: s.raw.Backend() == netcap.Goroutines}
}

// ByProxy has a proxy task of the request's loop call fn, and returns its error. The task obeys the innermost scope of the
// caller, whose fiber is f. If that is a job outside any scope, it obeys the job's ctx once it has to wait.
//
// fn escapes to the heap. So Conn and PacketConn, whose calls must not allocate, each test for a task of their own loop
// before they make that closure, and do not share a helper that takes one.
func ByProxy(request await.Request, f *sched.Fiber, fn func(*sched.Fiber) error) error {
	if job := sched.UnscopedJob(); f == nil && job != nil {
		request.IfWaiting = job.Context()
	}
	err := request.Run(f.Context(), f, func(_ context.Context, f *sched.Fiber) error { return fn(f) })
	switch {
	case errors.Is(err, loopimpl.ErrClosed):
		return fmt.Errorf("%w: %w", net.ErrClosed, loopimpl.ErrClosed)
	case err == context.Canceled || err == context.DeadlineExceeded: //nolint:errorlint // Only a bare one has yet to be wrapped.
		return Interrupted(err)
	}
	return err
}

// Acquire takes lock for a call that has had no effect yet, so a caller off the loop may leave while this waits. It obeys the
// innermost scope of f's task.
func Acquire(f *sched.Fiber, lock *await.Permits, op string) error {
	ctx := f.Context()
	if lock.Available() {
		return interruptedIfErr(lock.Acquire(ctx, f, op))
	}
	await.Pause(f)
	err := lock.Acquire(ctx, f, op)
	if !await.Resume(f) && err == nil {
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
