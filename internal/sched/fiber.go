package sched

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/sched/coro"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// Fiber is a coroutine that runs one task after another. It holds all that a task needs only once it has started.
//
// Fibers are pooled by loop and made by the driver, never globally or in Go: the runtime kills the process if a
// coroutine is resumed under another thread lock than it was made under.
type Fiber struct {
	loop   *Loop
	id     goid.ID
	co     coro.Coroutine
	task   atomic.Pointer[Task] // nil while the fiber is spare
	ctx    context.Context      // the task's innermost scope
	shield *Shield              // nil unless the task is in one

	streak        int            // how many awaits there have been since the task was last suspended
	op            string         // the call that the task is suspended in
	site          *callsite.Site // where that call is, under Config.Debug
	nothingToNote bool           // The next suspension can skip noteSuspension.
	drivesAnother bool           // The task runs a loop of its own, so a call on its goroutine is that loop's callback.

	// These are the timers of the Timeouts that the task is in; see timeout.go.
	unarmed *scope.Deadline
	armed   []loopimpl.Timer

	wait  wait
	sleep WaitList
}

// Loop returns the loop that f runs on, or nil if f is nil. Any goroutine may call it.
func (f *Fiber) Loop() *Loop {
	if f == nil {
		return nil
	}
	return f.loop
}

// Task returns the task that f runs, or nil. Any goroutine may call it.
func (f *Fiber) Task() *Task { return f.task.Load() }

func (l *Loop) newFiber(t *Task) *Fiber {
	f := &Fiber{loop: l}
	f.wait.init(f)
	f.task.Store(t)
	l.counts.Fibers++
	l.spare.Missed()
	return f
}

func (l *Loop) reuseFiber(t *Task) *Fiber {
	f := l.spare.Pop()
	f.task.Store(t)
	return f
}

// main is the life of a fiber. A spare fiber that is resumed without a task exits.
//
//go:noinline
func (f *Fiber) main() {
	f.id = goid.Get()
	goroutines.Swap(f.id, f)
	defer f.exit()
	for f.task.Load() != nil {
		f.beginStep()
		f.runTask()
		for f.takeNextTask() {
			f.runTask()
		}
		f.task.Store(nil)
		if !f.loop.spare.Admit() {
			return
		}
		f.waitAsSpare()
	}
}

// exit forgets f's ID, which the runtime will give to another goroutine.
func (f *Fiber) exit() {
	goroutines.Swap(f.id, nil)
	f.loop.counts.Fibers--
	f.loop.current.Store(nil)
}

// beginStep makes f the loop's current fiber. It stays that until the next one runs or the loop falls idle, which halves
// the atomic writes: a suspended fiber cannot be the goroutine that asks whether it is on the loop.
func (f *Fiber) beginStep() {
	f.loop.current.Store(f)
	f.loop.watchdog.Step()
}

func (f *Fiber) runTask() {
	t := f.task.Load()
	t.fiber = f
	f.ctx, f.streak, f.nothingToNote = t.scope, 0, false
	err, returned := errs.ErrGoexit, false
	defer func() {
		// Without a panic, a body that did not return has called runtime.Goexit, which goes on in the driver.
		if !returned {
			if value := recover(); value != nil {
				err = f.loop.Recovered(value)
			}
		}
		t.LeaveBody()
		f.wait.releaseForeign()
		t.fiber, f.ctx, f.site = nil, nil, nil
		t.Finish(err, !returned)
	}()
	t.EnterBody()
	err = t.body.Call(t.scope)
	returned = true
}
