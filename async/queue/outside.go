package queue

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

func (q *Queue[T]) putFromOutside(ctx context.Context, f *sched.Fiber, v T, err error) error {
	if err != nil {
		return err
	}
	return q.fromOutside(ctx, f, opPut, &q.putters, q.blocksPut, func() error {
		if q.loop.IsClosed() && !q.closed.Load() {
			return sched.Closed(opPut) // no task would ever get it
		}
		return q.add(v)
	})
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
		return sched.Unbound(op)
	}
	acted := false
	try := func() {
		if acted = !blocked(); acted {
			err = act()
		}
	}
	if q.loop.VisitIdle(try); acted {
		return err
	}
	err = q.asGuest(ctx, f, op, waiters, blocked, act)
	if errors.Is(err, loopimpl.ErrClosed) && q.loop.AwaitClose(ctx, f, op) == nil {
		q.loop.VisitIdle(try) // a closing loop takes no guests, but the items are still there
	}
	return err
}

func (q *Queue[T]) asGuest(ctx context.Context, f *sched.Fiber, op string, waiters *sched.WaitList,
	blocked func() bool, act func() error,
) error {
	return q.loop.Delegate(ctx, f, op, func(f *sched.Fiber, guest *sched.Guest) error {
		for blocked() {
			if err := f.Park(f.Context(), waiters, op); err != nil {
				return err
			}
		}
		if !guest.Commit() {
			waiters.WakeOne() // the turn that this call leaves unused
			return nil
		}
		return act()
	})
}
