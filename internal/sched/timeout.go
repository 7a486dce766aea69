package sched

import (
	"context"
	"time"

	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// Limit is an open Timeout. It lives on its caller's stack: enter it, defer Leave, and run the body with its ctx.
type Limit struct {
	fiber    *Fiber          // nil on a plain goroutine
	outer    context.Context // the fiber's innermost scope before
	deadline *scope.Deadline // nil off the loop
	cancel   func()          // nil on the loop
}

// EnterAfter opens a scope that expires in d.
func (m *Limit) EnterAfter(ctx context.Context, d time.Duration) context.Context {
	l := m.find(ctx)
	if l == nil {
		ctx, m.cancel = context.WithTimeout(ctx, d)
		return ctx
	}
	return m.enter(l, l.tree.OpenDeadline(ctx, l.after(d), l.realClock), d <= 0)
}

// EnterAt opens a scope that expires at t.
func (m *Limit) EnterAt(ctx context.Context, t time.Time) context.Context {
	l := m.find(ctx)
	if l == nil {
		ctx, m.cancel = context.WithDeadline(ctx, t)
		return ctx
	}
	at := l.Offset(t)
	d := l.tree.OpenDeadline(ctx, at, l.realClock)
	d.SetTime(t)
	return m.enter(l, d, at <= l.Elapsed())
}

// find returns the loop whose clock counts: ctx's, or else the calling task's.
func (m *Limit) find(ctx context.Context) *Loop {
	l := Of(ctx)
	if m.fiber = l.Caller(); l == nil {
		return m.fiber.Loop()
	}
	return l
}

func (m *Limit) enter(l *Loop, d *scope.Deadline, expired bool) context.Context {
	if f := m.fiber; f != nil {
		m.outer, f.ctx = f.ctx, &d.Scope
	}
	if expired {
		d.Scope.Cancel(scope.Expired)
	}
	if m.fiber.Loop() == l {
		m.deadline = d
		m.fiber.armTimeout()
		if m.fiber.unarmed, m.fiber.quiet = d, false; !l.realClock {
			m.fiber.armTimeout() // a simulated network sets timers of its own, and their deadlines can be equal
		}
	} else {
		m.cancel = l.enforceFromOutside(d)
	}
	return &d.Scope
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

func (l *Loop) enforceFromOutside(d *scope.Deadline) (leave func()) {
	if l.realClock {
		timer := time.AfterFunc(turn.After(d.At(), -l.Elapsed()), func() { d.Scope.Cancel(scope.Expired) })
		return func() {
			timer.Stop()
			d.Scope.Cancel(scope.Cancelled)
		}
	}
	var timer loopimpl.Timer
	l.Visit(func() { timer = l.StartTimer(d.At(), d) })
	return func() {
		d.Scope.Cancel(scope.Cancelled)
		l.Visit(func() { l.StopTimer(timer) })
	}
}

// Leave ends the scope, and cancels what still runs under it.
func (m *Limit) Leave() {
	if m.fiber != nil {
		m.fiber.ctx = m.outer
	}
	if m.deadline == nil {
		m.cancel()
		return
	}
	m.fiber.disarmTimeout()
	m.deadline.Scope.Exit()
}

// Timeout runs fn in a scope that expires in d.
func Timeout(ctx context.Context, d time.Duration, fn func(context.Context) error) error {
	var m Limit
	ctx = m.EnterAfter(ctx, d)
	defer m.Leave()
	return fn(ctx)
}
