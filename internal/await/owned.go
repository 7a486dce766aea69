package await

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Owned is a task that runs the user's code for a caller, who waits for it and may be anywhere. It is no proxy task,
// so closing cancels it with the first.
//
// The task and the caller race for the user's function: either that runs and the caller waits for it, or the caller leaves and
// it never runs.
type Owned struct {
	task    sched.Task
	claimed atomic.Bool
	done    sched.Signal
	node    container.Node[sched.Waiter]
}

// claim comes just before the user's function, which runs only if claim reports true. Any goroutine may call it.
func (o *Owned) claim() bool { return !o.claimed.Swap(true) }

// Task returns the task, which RunOwned starts.
func (o *Owned) Task() *sched.Task { return &o.task }

// fiber returns the fiber of the task, to its body.
func (o *Owned) fiber() *sched.Fiber { return o.task.Fiber() }

// Wake implements sched.Waiter.
func (o *Owned) Wake(bool) bool {
	o.done.Set()
	return true
}

// RunOwned starts o on l, as spec describes, and returns its result, whose value the body leaves in value. If the body has not
// called claim, it returns why instead: ctx has ended, or l is closing. f is the caller's fiber.
func RunOwned[T any](ctx context.Context, f *sched.Fiber, l *sched.Loop, o *Owned, spec *sched.Spec, value *T) (T, error) {
	if err := o.run(ctx, f, l, spec); err != nil {
		var zero T
		return zero, err
	}
	return sched.Outcome(o.task.Result(), value)
}

func (o *Owned) run(ctx context.Context, f *sched.Fiber, l *sched.Loop, spec *sched.Spec) error {
	r, op := o.task.Result(), spec.Op
	wait := func(ctx context.Context) error { return f.Park(ctx, r.Waiters(), op) }
	if f.Loop() != l {
		if f == nil { // A task is not under iter.Pull, and need not look in the table of goroutines that all loops share.
			if err := CheckReachable(l, op); err != nil {
				return err
			}
		}
		o.done.Init(f)
		o.node.Value = o
		r.Waiters().Add(&o.node)
		wait = func(ctx context.Context) error { return Signal(ctx, f, op, &o.done) }
	}
	ctx, link := linkCaller(ctx, f)
	if link != nil {
		defer link.ctx.Store(nil)
	}
	spec.Joined = true
	if !o.task.StartOn(ctx, l, spec) {
		return r.Err()
	}
	interrupted := wait(ctx) != nil
	switch {
	case (interrupted || r.Cancelled()) && o.claim():
		return cmp.Or(ctx.Err(), errs.Closed(op))
	case !r.IsDone():
		return wait(context.Background())
	}
	return nil
}

// Task runs fn as a task of l and returns what it returns, or returns why fn never ran. origin is the address of the
// user's function.
func Task[T any](ctx context.Context, op string, l *sched.Loop, fn func(context.Context) (T, error), origin uintptr) (T, error) {
	f, err := sched.Begin(sched.Of(ctx), op)
	switch {
	case err != nil:
	case origin == 0:
		err = errs.NilFunc(op)
	case ctx == nil:
		err = errs.NilContext(op)
	default:
		err = ctx.Err()
	}
	if err != nil {
		var zero T
		return zero, err
	}
	c := &OwnedCall[T]{Fn: fn}
	return RunOwned(ctx, f, l, &c.Owned, &sched.Spec{Op: op, Body: c, Origin: origin}, &c.Value)
}

// OwnedCall is an Owned, and its body, for a function that has a value.
type OwnedCall[T any] struct {
	Owned
	Fn    func(context.Context) (T, error)
	Value T
}

// Call implements sched.Body.
func (c *OwnedCall[T]) Call(ctx context.Context) (err error) {
	// A job has looked at its ctx already, and in a simulation may count as running although that has ended.
	if c.task.Kind() != sched.Job && ctx.Err() != nil || !c.claim() {
		return ctx.Err()
	}
	c.Value, err = c.Fn(ctx)
	return err
}
