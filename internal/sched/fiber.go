package sched

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/coro"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/loopimpl"
)

const maxSpareFibers = 1024

// Fiber is a coroutine that runs one task after another. It holds all that a task needs only once it has started.
//
// Fibers are pooled by loop and made by the driver, never globally or in Go: the runtime kills the process if a
// coroutine is resumed under another thread lock than it was made under.
type Fiber struct {
	loop *Loop
	id   goid.ID
	co   coro.Coroutine
	task atomic.Pointer[Task] // nil when spare; stopping a spare fiber is resuming it so
	ctx  context.Context      // the task's innermost scope

	streak int    // awaits since the task was last suspended
	awaits uint64 // numbers the task's choices in a simulation
	op     string // the call that it is suspended in
	site   *Site  // and where, under Debug

	job     *job // for Offload
	driving bool // the task is running a loop of its own, so what calls on its goroutine is a callback of that

	// The timers of the Timeouts that the task is in; see timeout.go.
	unarmed *scope.Deadline
	armed   []loopimpl.Timer

	// The task's one wait; see park.go.
	place   list.Node[waiter]
	queue   *WaitList
	watch   list.Node[scope.Watcher]
	scope   *scope.Scope
	quorum  *Quorum
	aborted bool
	quiet   bool     // a suspension has nothing to note
	private WaitList // for waits that only one party ends, such as a sleep
}

// Loop returns the loop that f runs on, or nil if f is nil.
func (f *Fiber) Loop() *Loop {
	if f == nil {
		return nil
	}
	return f.loop
}

// Task returns the task that f runs.
func (f *Fiber) Task() *Task { return f.task.Load() }

// resumption is a Fiber in the ready deque.
type resumption Fiber

func (r *resumption) Run() {
	if l := r.loop; l.phase.Load() < sealed { // or else closing has given up on the task, and its handle has failed
		l.driver.Resume(&r.co)
	}
}

// firstStep is a Task in the ready deque.
type firstStep Task

func (s *firstStep) Run() {
	t := (*Task)(s)
	l := t.cell.loop
	if l.phase.Load() >= sealed {
		return // closing has given up on it
	}
	if len(l.spare) > 0 {
		l.driver.Resume(&l.reuseFiber(t).co)
		return
	}
	f := &Fiber{loop: l}
	f.place.Value, f.watch.Value = (*parked)(f), (*parked)(f)
	f.task.Store(t)
	l.fibers++
	l.driver.Start(&f.co, f.main)
}

func (l *Loop) reuseFiber(t *Task) (f *Fiber) {
	last := len(l.spare) - 1
	f, l.spare[last], l.spare = l.spare[last], nil, l.spare[:last]
	f.task.Store(t)
	return f
}

//go:noinline
func (f *Fiber) main() {
	f.id = goid.Get()
	l := f.loop
	defer f.exit()
	for f.task.Load() != nil {
		f.publish()
		for f.runTask(); f.takeNextTask(); {
			f.runTask()
		}
		f.task.Store(nil)
		if len(l.spare) == maxSpareFibers {
			return
		}
		next := l.successor()
		l.spare = append(l.spare, f)
		f.co.SwitchTo(next)
	}
}

// successor returns who runs after the calling fiber. If the loop's next callback is a task's step, it takes that, and
// the fiber switches straight there. Anything else is left to the driver.
func (l *Loop) successor() *coro.Coroutine {
	if l.direct == nil {
		return &l.driver.Coroutine
	}
	next := l.direct.Peek()
	if next == nil && l.wantsAnotherTurn() && l.direct.StartQuietTurn() {
		l.census.turns++
		next = l.direct.Peek()
	}
	switch step := next.(type) {
	case *resumption:
		l.direct.Take()
		return &step.co
	case *firstStep:
		if len(l.spare) > 0 {
			l.direct.Take()
			return &l.reuseFiber((*Task)(step)).co
		}
	}
	return &l.driver.Coroutine
}

func (f *Fiber) exit() {
	f.loop.fibers--
	f.loop.current.Store(nil) // the runtime will give f.id to another goroutine
}

// takeNextTask takes the turn's next callback if that starts a task, which saves a switch.
func (f *Fiber) takeNextTask() bool {
	l := f.loop
	if l.direct == nil {
		return false
	}
	step, ok := l.direct.Peek().(*firstStep)
	if ok {
		l.direct.Take()
		f.task.Store((*Task)(step))
		l.watchdog.progress()
	}
	return ok
}

// publish makes f the loop's running fiber. It stays that until the next one runs or the loop falls idle, which halves
// the atomic writes: a suspended fiber cannot be the goroutine that asks whether it is on the loop.
func (f *Fiber) publish() {
	f.loop.current.Store(f)
	f.loop.watchdog.progress()
}

func (f *Fiber) runTask() {
	t := f.task.Load()
	t.fiber, f.ctx, f.streak, f.awaits, f.quiet = f, t.scope, 0, 0, false
	err, returned := error(nil), false
	defer func() {
		if !returned {
			err = f.unwound(recover())
		}
		if t.notes != nil {
			t.notes.leave()
		}
		t.fiber, f.ctx, f.site = nil, nil, nil
		t.finish(err, !returned)
	}()
	if t.notes != nil {
		t.notes.enter(t)
	}
	err = t.body.Call(t.scope)
	returned = true
}

// unwound returns the error of a body that did not return. Without a panic that was runtime.Goexit, which goes on
// in the driver.
func (f *Fiber) unwound(panicked any) error {
	if panicked != nil {
		return f.loop.recovered(panicked)
	}
	return errGoexit
}

// stopSpareFibers ends the pooled coroutines, which the collector never would.
func (l *Loop) stopSpareFibers() {
	for _, f := range l.spare {
		l.driver.Resume(&f.co)
	}
	l.spare = nil
}
