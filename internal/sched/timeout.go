package sched

import (
	"context"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
	"time"
)

// Innermost remembers the caller's innermost scope while another takes its place. A call that has no ctx obeys the
// innermost scope.
type Innermost struct {
	fiber      *Fiber // nil on a plain goroutine
	outer      context.Context
	outerState *Goroutine // what a plain goroutine had before
}

// EnterScope makes ctx the innermost scope of the caller, whose fiber is f. The caller defers Leave.
func (f *Fiber) EnterScope(ctx context.Context) Innermost {
	if f == nil {
		return Innermost{outerState: enterGoroutineScope(ctx)}
	}
	outer := f.ctx
	f.ctx = ctx
	return Innermost{fiber: f, outer: outer}
}

// Leave undoes EnterScope.
func (in *Innermost) Leave() {
	if in.fiber == nil {
		SetGoroutine(in.outerState)
	} else {
		in.fiber.ctx = in.outer
	}
}

// Context returns the innermost scope of the caller, whose fiber is f. On a plain goroutine it may be Background.
func (f *Fiber) Context() context.Context {
	if f != nil {
		return f.ctx
	}
	if ctx := CurrentGoroutine().Scope; ctx != nil {
		return ctx
	}
	return context.Background()
}

// TimeoutScope is an open Timeout, on any goroutine. It lives on its caller's stack: enter it, defer Leave, and run the
// body with its ctx.
type TimeoutScope struct {
	innermost Innermost
	deadline  *scope.Deadline // nil off the loop
	cancel    func()          // nil on the loop
}

// EnterAfter opens a scope that expires in d.
func (s *TimeoutScope) EnterAfter(ctx context.Context, d time.Duration) context.Context {
	l, f := clockOwner(ctx)
	if l == nil {
		ctx, s.cancel = context.WithTimeout(ctx, d)
		s.innermost = f.EnterScope(ctx)
		return ctx
	}
	return s.enter(l, f, l.tree.OpenDeadline(ctx, l.After(d)), d <= 0)
}

// EnterAt opens a scope that expires at t.
func (s *TimeoutScope) EnterAt(ctx context.Context, t time.Time) context.Context {
	l, f := clockOwner(ctx)
	if l == nil {
		ctx, s.cancel = context.WithDeadline(ctx, t)
		s.innermost = f.EnterScope(ctx)
		return ctx
	}
	at := l.Offset(t)
	d := l.tree.OpenDeadline(ctx, at)
	d.SetTime(t)
	return s.enter(l, f, d, at <= l.Elapsed())
}

// clockOwner returns the loop whose clock counts, which is ctx's or else the calling task's, and the caller's fiber.
func clockOwner(ctx context.Context) (*Loop, *Fiber) {
	l := Of(ctx)
	f := l.Caller()
	if l == nil {
		return f.Loop(), f
	}
	return l, f
}

func (s *TimeoutScope) enter(l *Loop, f *Fiber, d *scope.Deadline, expired bool) context.Context {
	s.innermost = f.EnterScope(&d.Scope)
	if expired {
		d.Scope.Cancel(scope.Expired)
	}
	if f.Loop() != l {
		s.cancel = l.enforceFromOutside(d)
		return &d.Scope
	}
	s.deadline = d
	f.armTimeout()
	f.unarmed = d
	f.nothingToNote = false
	if l.clock.Virtual || l.hooks != nil {
		f.armTimeout() // A simulated network sets timers of its own, and their deadlines can be equal.
	}
	return &d.Scope
}

// Leave ends the scope, and cancels what still runs under it.
func (s *TimeoutScope) Leave() {
	s.innermost.Leave()
	if s.deadline == nil {
		s.cancel()
		return
	}
	s.innermost.fiber.disarmTimeout()
	s.deadline.Scope.Exit()
}

// Timeout runs fn in a scope that expires in d.
func Timeout(ctx context.Context, d time.Duration, fn func(context.Context) error) error {
	var s TimeoutScope
	ctx = s.EnterAfter(ctx, d)
	defer s.Leave()
	return fn(ctx)
}

// armTimeout starts the timer of the task's innermost Timeout. That can wait until the task is suspended or starts
// another timer. A body that does neither, as when its data is already there, spares the heap.
func (f *Fiber) armTimeout() {
	if d := f.unarmed; d != nil {
		f.unarmed = nil
		f.armed = append(f.armed, f.loop.StartTimer(d.At(), d))
	}
}

func (f *Fiber) disarmTimeout() {
	if f.unarmed != nil {
		f.unarmed = nil
		return
	}
	last := len(f.armed) - 1
	f.loop.StopTimer(f.armed[last])
	f.armed = f.armed[:last]
}

// enforceFromOutside makes d expire for a caller that is not one of l's tasks, and so has no fiber to keep the timer in.
func (l *Loop) enforceFromOutside(d *scope.Deadline) (leave func()) {
	if !l.clock.Virtual {
		timer := time.AfterFunc(turn.After(d.At(), -l.Elapsed()), func() { d.Scope.Cancel(scope.Expired) })
		return func() {
			timer.Stop()
			d.Scope.Cancel(scope.Cancelled)
		}
	}
	stop := l.StartTimerFromOutside(d.At(), d)
	return func() {
		d.Scope.Cancel(scope.Cancelled)
		stop()
	}
}
