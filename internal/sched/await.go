package sched

import (
	"context"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/sched/scope"
)

// awaitBudget is how many awaits in a row may finish without suspending.
const awaitBudget = 128

// Begin starts an awaiting call named op, and yields if the task's budget is spent. It returns the calling task's fiber,
// whichever loop that is of, or nil on a plain goroutine. Any goroutine may call it.
//
// likely is the loop that the caller is most likely on, or nil if there is no telling. It only makes the search quicker.
func Begin(likely *Loop, op string) (*Fiber, error) {
	if likely != nil {
		if f := likely.current.Load(); f != nil && f.id == goid.Get() && f.streak < likely.fastAwaits {
			f.streak++
			return f, nil
		}
	}
	return beginSlowly(likely, op)
}

// BeginLive is Begin for a call that takes or gives something, and so fails under a ctx that has ended or is nil.
func BeginLive(ctx context.Context, likely *Loop, op string) (*Fiber, error) {
	if ctx == nil {
		return nil, errs.NilContext(op)
	}
	if likely != nil {
		if f := likely.current.Load(); f != nil && f.id == goid.Get() && f.streak < likely.fastAwaits {
			f.streak++
			if s, ours := ctx.(*scope.Scope); ours && s.Quiet() {
				return f, nil
			}
			return f, ctx.Err()
		}
	}
	f, err := beginSlowly(likely, op)
	if err == nil {
		err = ctx.Err()
	}
	return f, err
}

func beginSlowly(likely *Loop, op string) (*Fiber, error) {
	f := likely.Running()
	if f == nil || f.drivesAnother {
		f = goroutines.Load(goid.Get())
	}
	switch {
	case f == nil:
		return nil, nil
	case f.RunsCallbacks():
		return nil, errs.Misuse(op, errs.ErrNotInTask, "start a task with async.Go and await there")
	case f.streak >= awaitBudget:
		f.Reschedule(op)
	case f.loop.hooks != nil:
		f.loop.hooks.BeforeAwait(f, op)
	}
	f.streak++
	return f, nil
}

// BeginOn is Begin for a call that only l's own tasks may make.
func (l *Loop) BeginOn(op string) (*Fiber, error) {
	if l == nil {
		return nil, errs.Unbound(op)
	}
	if !l.OnLoop() {
		return nil, errs.OffLoop(op)
	}
	return Begin(l, op)
}
