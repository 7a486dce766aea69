package sched

import (
	"context"
	"sync/atomic"
)

// Guest is a call from outside a loop that a task of the loop makes on the caller's behalf. That way queues and
// connections have one implementation, and no lock. Closing cancels guests last, when the other tasks have ended.
type Guest struct {
	task  Task
	fn    func(*Fiber, *Guest) error
	err   error
	state atomic.Int32
}

const (
	undecided = iota
	committed
	withdrawn
)

// Commit must be called before a guest has its first effect. If it reports false the caller has left, with its ctx's
// error, and the guest must do nothing. Until then the caller need not wait for a loop that is stopped or held up.
// A nil Guest, which is a task's own call, always may.
func (g *Guest) Commit() bool {
	return g == nil || g.state.CompareAndSwap(undecided, committed) || g.state.Load() == committed
}

// Call implements Body.
func (g *Guest) Call(ctx context.Context) error {
	g.err = g.fn(g.task.fiber, g)
	if g.err != nil && g.task.cell.loop.phase.Load() >= evicting && IsCancellation(ctx, g.err) {
		g.err = Closed(g.task.Name())
	}
	return nil
}

// Delegate runs fn as a guest of l and returns its error. The guest's Context ends when ctx does. The caller, whose
// fiber is f, is off the loop.
func (l *Loop) Delegate(ctx context.Context, f *Fiber, op string, fn func(*Fiber, *Guest) error) error {
	g := &Guest{fn: fn}
	t := &g.task
	t.cell.loop, t.body, t.kind, t.scope, t.notes = l, g, guestTask, l.tree.Open(ctx), &notes{name: op}
	if !l.visitBefore(evicting, (*admission)(t)) {
		t.scope.Exit()
		return Closed(op)
	}
	if err := t.cell.awaitOutside(ctx, f, op); err != nil {
		if g.state.CompareAndSwap(undecided, withdrawn) {
			return err
		}
		t.cell.Join(f, op)
	}
	if err := t.cell.Err(); err != nil {
		return err
	}
	return g.err
}

// InTask runs fn in a task of l, under ctx: in the calling task, with a nil Guest, if that is one of l's, and otherwise
// through Delegate.
func (l *Loop) InTask(ctx context.Context, f *Fiber, op string, fn func(context.Context, *Fiber, *Guest) error) error {
	if f.Loop() == l {
		return fn(ctx, f, nil)
	}
	return l.Delegate(ctx, f, op, func(f *Fiber, g *Guest) error { return fn(f.ctx, f, g) })
}
