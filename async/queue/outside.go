package queue

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// This file serves the callers that are not tasks of the queue's loop. f is the caller's fiber. The err that Put and Get pass
// in is that of starting the call, which is checked here so that their own path has one test fewer.

func (q *Queue[T]) putFromOutside(ctx context.Context, f *sched.Fiber, v T, err error) error {
	if err != nil {
		return err
	}
	return q.fromOutside(ctx, f, opPut, &q.putters, q.blocksPut, func() error { return q.addFromOutside(opPut, v) })
}

// addFromOutside is add for a caller that may have outlived the loop, in which case no task would ever get v.
func (q *Queue[T]) addFromOutside(op string, v T) error {
	if q.loop.IsClosed() && !q.closed.Load() {
		return errs.Closed(op)
	}
	return q.add(v)
}

func (q *Queue[T]) getFromOutside(ctx context.Context, f *sched.Fiber, err error) (v T, _ error) {
	if err != nil {
		return v, err
	}
	err = q.fromOutside(ctx, f, opGet, &q.getters, q.blocksGet, func() (err error) {
		v, err = q.take()
		return err
	})
	return v, err
}

// fromOutside calls act on the loop once blocked says no. If the loop is not running and there is nothing to wait for,
// that happens at once, so a program can fill a queue before its loop runs and drain it afterwards.
func (q *Queue[T]) fromOutside(ctx context.Context, f *sched.Fiber, op string, waiters *sched.WaitList,
	blocked func() bool, act func() error,
) (err error) {
	if q.loop == nil {
		return errs.Unbound(op)
	}
	acted := false
	try := turn.Func(func() {
		acted = !blocked()
		if acted {
			err = act()
		}
	})
	if q.loop.Owner().RunIfStopped(try) && acted {
		return err
	}
	err = await.ByProxy(ctx, q.loop, f, op, func(ctx context.Context, f *sched.Fiber) error {
		for blocked() {
			if err := await.Park(ctx, f, waiters, op); err != nil {
				return err
			}
		}
		return act()
	})
	if errors.Is(err, loopimpl.ErrClosed) && await.LoopDone(ctx, f, op, q.loop) == nil {
		q.loop.Owner().RunIfStopped(try) // A closing loop takes no proxy tasks, but the items are still there.
	}
	return err
}
