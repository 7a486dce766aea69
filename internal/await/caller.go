package await

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Caller is a task of any loop, or a goroutine, that gives a loop one of the user's functions to run and waits for its end.
//
// The caller and the work race to Claim the function: either that runs and the caller waits for it, or the caller leaves and it
// never runs. Work that never claims its function can be left at any time.
type Caller struct {
	claimed atomic.Bool
	link    *callerLink // see caller_link.go

	// These are for a caller off the loop.
	woken sched.Signal
	node  container.Node[sched.Waiter]
}

// Claim reports true to the first that calls it. The work does so just before the user's function, which runs only if it is the
// first. Any goroutine may call it.
func (c *Caller) Claim() bool { return !c.claimed.Swap(true) }

// RunTask starts t on l, as spec describes, and waits until its body has returned. f is the caller's fiber. An error says why the
// body's outcome is not to be read: the caller has left, t could not start, or closing has given up on it.
func (c *Caller) RunTask(ctx context.Context, f *sched.Fiber, l *sched.Loop, t *sched.Task, spec *sched.Spec) error {
	r, op := t.Result(), spec.Op
	wait := func(ctx context.Context) error { return f.Park(ctx, r.Waiters(), op) }
	if f.Loop() != l {
		if f == nil { // A task is not under iter.Pull, and need not look in the table of goroutines that all loops share.
			if err := CheckReachable(l, op); err != nil {
				return err
			}
		}
		c.woken.Init(f)
		c.node.Value = c
		r.Waiters().Add(&c.node)
		wait = func(ctx context.Context) error { return Signal(ctx, f, op, &c.woken) }
	}
	spec.Joined = true
	if !t.StartOn(ctx, l, spec) {
		return r.Err()
	}
	interrupted := wait(ctx) != nil
	switch {
	case (interrupted || r.Cancelled()) && c.Claim():
		return whyCancelled(ctx, r, op)
	case !r.IsDone():
		_ = wait(context.Background())
	}
	if r.Abandoned() {
		return r.Err()
	}
	return nil
}

// whyCancelled returns the error for the caller of a task, whose result is r. Either the caller's ctx has ended or r is cancelled.
func whyCancelled(ctx context.Context, r *sched.Result, op string) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.Loop().Phase() != sched.PhaseOpen:
		return errs.Closed(op)
	}
	return r.Err() // The crash of a simulated host cancels a task whatever its ctx.
}

// Wake implements sched.Waiter.
func (c *Caller) Wake(bool) bool {
	c.woken.Set()
	return true
}
