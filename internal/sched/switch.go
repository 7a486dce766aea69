package sched

import (
	"context"
	"runtime"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched/coro"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// This file moves control between the driver and the fibers.
//
// A step is in the ready deque as a *Task, if it is the task's first, or else as the task's *Fiber. The driver runs it like
// any callback, through Task.Run or Fiber.Run. As a shortcut, a fiber that gives way looks at the next callback itself, and
// switches straight to it if that is a step. That saves half of the switches.

// Run is t's first step. The driver calls it.
func (t *Task) Run() {
	l := t.result.loop
	switch {
	case !l.mayStep(t, t):
	case l.spare.Len() > 0:
		l.driver.Resume(&l.reuseFiber(t).co)
	default:
		f := l.newFiber(t)
		l.driver.Start(&f.co, f.main)
	}
}

// Run resumes f's task. The driver calls it.
func (f *Fiber) Run() {
	if f.loop.mayStep(f.task.Load(), f) {
		f.loop.driver.Resume(&f.co)
	}
}

func (l *Loop) mayStep(t *Task, step loopimpl.Callback) bool {
	if l.Phase() >= PhaseSealed {
		return false // Closing has given up on the task, and its handle has failed.
	}
	return l.hooks == nil || l.hooks.BeforeStep(t, step)
}

// successor returns who runs after the calling fiber: the fiber of the next step, which it takes from the ready deque,
// or else the driver.
func (l *Loop) successor() *coro.Coroutine {
	if l.direct == nil {
		return &l.driver.Coroutine
	}
	next := l.direct.Peek()
	if next == nil && l.wantsAnotherTurn() && l.direct.StartQuietTurn() {
		l.counts.Turns++
		next = l.direct.Peek()
	}
	switch step := next.(type) {
	case *Fiber:
		l.direct.Take()
		return &step.co
	case *Task:
		if l.spare.Len() > 0 {
			l.direct.Take()
			return &l.reuseFiber(step).co
		}
	}
	return &l.driver.Coroutine
}

// takeNextTask gives f the turn's next callback if that starts a task, which needs no switch at all.
func (f *Fiber) takeNextTask() bool {
	l := f.loop
	if l.direct == nil {
		return false
	}
	t, ok := l.direct.Peek().(*Task)
	if ok {
		l.direct.Take()
		f.task.Store(t)
		l.watchdog.Step()
	}
	return ok
}

// waitAsSpare puts f in the pool, and returns when it has a task or is to exit.
func (f *Fiber) waitAsSpare() {
	next := f.loop.successor()
	f.loop.spare.Push(f)
	f.co.SwitchTo(next)
}

// StopSpareFibers ends the pooled coroutines, which the collector never would. The driver calls it.
func (l *Loop) StopSpareFibers() {
	for _, f := range l.spare.Drain() {
		l.driver.Resume(&f.co)
	}
}

// stopSurplusFibers ends the pooled coroutines that there is no demand for, a few in each turn. The driver calls it.
func (l *Loop) stopSurplusFibers() {
	const perTurn = 256
	for range min(l.spare.Surplus(), perTurn) {
		l.driver.Resume(&l.spare.Pop().co)
	}
	if l.spare.Surplus() > 0 {
		l.CallSoon(turn.Func(l.stopSurplusFibers))
	} else {
		l.spare.Compact()
	}
}

// postShrink has the driver shrink the pool. Any goroutine may call it.
func (l *Loop) postShrink() {
	l.post(turn.Func(func() {
		l.spare.Shrink()
		l.stopSurplusFibers()
	}))
}

// Reschedule sends f's task to the back of the ready deque, and returns when it has come up there.
func (f *Fiber) Reschedule(op string) {
	coro.Switch(f.beforeReschedule(op))
	f.afterSwitch()
}

// Yield is Reschedule as a whole awaiting call, which returns ctx's error. Any goroutine may call it.
func Yield(ctx context.Context, op string) error {
	s, ours := ctx.(*scope.Scope)
	var l *Loop
	switch {
	case ours:
		l = OfTree(s.Tree())
	case ctx == nil:
		return errs.NilContext(op)
	default:
		l = Of(ctx)
	}
	f, err := Begin(l, op)
	if err != nil {
		return err
	}
	if f == nil {
		runtime.Gosched()
		return ctx.Err()
	}
	// This is Reschedule, inlined by hand: each frame costs a mispredicted return after a switch.
	coro.Switch(f.beforeReschedule(op))
	f.afterSwitch()
	if ours && s.Quiet() {
		return nil
	}
	return ctx.Err()
}

// beforeReschedule is CallSoon and then beforeSwitch. The usual case, another task that is next, takes no further call.
func (f *Fiber) beforeReschedule(op string) (next func() (struct{}, bool), yield func(struct{}) bool) {
	if core := f.loop.direct; core != nil && f.nothingToNote {
		if step, ok := core.Peek().(*Fiber); ok {
			f.op, f.streak = op, 0
			core.Rotate(f)
			return f.co.Prepare(&step.co)
		}
	}
	f.loop.CallSoon(f)
	return f.beforeSwitch(op)
}

// beforeSwitch returns the call that suspends f's task in op. The caller passes it to coro.Switch, which returns when f
// has come up in the ready deque, and then calls afterSwitch.
func (f *Fiber) beforeSwitch(op string) (next func() (struct{}, bool), yield func(struct{}) bool) {
	f.op, f.streak = op, 0
	if !f.nothingToNote {
		f.noteSuspension()
	}
	return f.co.Prepare(f.loop.successor())
}

func (f *Fiber) afterSwitch() {
	f.co.Resumed()
	// This is beginStep, which is too large for the compiler to inline.
	f.loop.current.Store(f)
	f.loop.watchdog.Step()
}

// noteSuspension does what most suspensions do not need: it marks the task as started, starts the timer of a new Timeout,
// and tells the debug info and the hooks.
func (f *Fiber) noteSuspension() {
	t, l := f.task.Load(), f.loop
	t.result.state.Store(started)
	f.armTimeout()
	f.nothingToNote = !l.cfg.Debug && l.hooks == nil
	if l.cfg.Debug {
		f.site = callsite.Here()
	}
	l.Emit(TaskSuspended{t})
}
