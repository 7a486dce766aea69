package sched

import (
	"errors"
	"fmt"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/errs/origin"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// callbacks is the user's plain callbacks that a loop owes. Each has a place in the ready deque, but closing drops that
// deque and must still run them.
type callbacks struct {
	fiber Fiber // stands for the driver in Loop.current while a callback runs; it has no coroutine
	owed  container.Deque[func()]
}

// Run runs the oldest owed callback.
func (c *callbacks) Run() { c.fiber.loop.RunOwedCallback() }

// RunsCallbacks reports whether f stands for the driver, and not for a task. Any goroutine may call it.
func (f *Fiber) RunsCallbacks() bool { return f == &f.loop.callbacks.fiber }

// QueueCallback has fn run as a plain callback, after what is ready now. That happens even if l has closed.
func (l *Loop) QueueCallback(fn func()) {
	l.callbacks.owed.PushBack(fn)
	switch {
	case l.Phase() < PhaseSealed:
		l.CallSoon(&l.callbacks)
	case !l.owner.Driven() && l.callbacks.owed.Len() == 1:
		go l.runLateCallbacks()
	}
}

// runLateCallbacks drives a closed loop until it owes nothing. It serves the failure of a job that closing gave up on,
// and the callbacks of a future that another goroutine settled at the last moment.
func (l *Loop) runLateCallbacks() {
	_ = l.owner.Acquire(nil, func() error { return nil }) // Nobody else drives a closed loop.
	defer l.EnterDriver().LeaveDriver()
	var finish func()
	finish = func() {
		if !l.owner.Release(func() bool { return l.OwedCallbacks() == 0 }) {
			defer finish() // Deferring it lets the rest run after a runtime.Goexit too.
			for l.RunOwedCallback() {
			}
		}
	}
	finish()
}

// OwedCallbacks returns how many queued callbacks have not run.
func (l *Loop) OwedCallbacks() int { return l.callbacks.owed.Len() }

// RunOwedCallback runs the oldest queued callback, and reports whether there was one.
func (l *Loop) RunOwedCallback() bool {
	if l.OwedCallbacks() == 0 {
		return false
	}
	fn := l.callbacks.owed.PopFront()
	l.callbacks.owed.Trim()
	l.RunCallback(fn)
	return true
}

// DropOwedCallbacks forgets the queued callbacks.
func (l *Loop) DropOwedCallbacks() { l.callbacks.owed = container.Deque[func()]{} }

// RunCallback runs fn as a plain callback now. The caller is the driver.
func (l *Loop) RunCallback(fn func()) { l.callbacks.fiber.runCallback(fn) }

//go:noinline
func (f *Fiber) runCallback(fn func()) {
	f.beginStep()
	defer func() {
		if value := recover(); value != nil {
			_ = f.loop.Recovered(value)
		}
	}()
	fn()
}

// StackMethods returns the methods of Fiber by which a dump of all stacks shows which fiber a stack belongs to.
func StackMethods() []callsite.Method {
	return []callsite.Method{callsite.MethodOf((*Fiber).main), callsite.MethodOf((*Fiber).runCallback)}
}

// Recovered reports a panic and returns it as an error. It is called while the panicking stack is there.
func (l *Loop) Recovered(value any) *loopimpl.PanicError {
	err := NewPanicError(value)
	l.Emit(Panicked{err})
	l.Report(err)
	return err
}

// Report hands err to the error handler, on the loop. Any goroutine may call it.
func (l *Loop) Report(err error) { l.report(origin.From(callersContext(), err)) }

// report is Report for an error that need not have come from the caller.
func (l *Loop) report(err error) {
	l.Send(turn.Func(func() {
		l.QueueCallback(func() { l.HandleError(err) })
	}))
}

// HandleError calls the error handler here and now. A panic in that must not take the loop down or feed itself.
func (l *Loop) HandleError(err error) {
	defer func() {
		if value := recover(); value != nil {
			errs.Log(errors.Join(err, fmt.Errorf("the error handler: %w", NewPanicError(value))))
		}
	}()
	l.cfg.OnError(err)
}
