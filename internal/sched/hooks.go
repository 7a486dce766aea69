package sched

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// This file is all that production code knows of a simulation.
//
// A simulated loop has Hooks. Beside the methods below, that value has those of the small interfaces that other packages
// declare for what they would otherwise take from the system, such as an executor of jobs or a disk. They find it with Supplied.

// HooksKey asks a loop's Capability method for its HookMaker.
type HooksKey struct{}

// HookMaker is the capability of a loop that steers the scheduler above it.
type HookMaker interface {
	// HooksFor returns the hooks for l, which is being initialised.
	HooksFor(l *Loop) Hooks
}

// Hooks follows and steers a loop. All but ForeignEnded and the event TaskSent are called on the loop. With hooks, every step goes through the
// driver and every await takes the slow path.
type Hooks interface {
	Observer
	// BeforeTurn may end the run, or the wait for tasks while closing, by returning an error.
	BeforeTurn() error
	// BeforeStep reports whether step, which starts or resumes t, may run now. If not, the hooks queue it again later.
	BeforeStep(t *Task, step loopimpl.Callback) bool
	// BeforeAwait is called as the awaiting call op begins. It may suspend f.
	BeforeAwait(f *Fiber, op string)
	// ForeignEnded is scope.Host's method.
	ForeignEnded(root *scope.ForeignRoot)
	// RunsSentWorkSingly reports whether each piece of work that is sent to the loop is a callback of its own. It is asked once.
	RunsSentWorkSingly() bool
}

// Observer is told what happens. The scheduler tells its hooks, and a simulation tells its test harness.
type Observer interface{ Observe(e Event) }

// Event is one of the types below, or one that the simulator adds. An Observer ignores those that it does not know.
type Event any

// The scheduler's events.
type (
	// TaskSent says that a task is about to be sent to its loop from off that. It comes on the goroutine that starts the task.
	TaskSent struct{ Task *Task }
	// TaskStarted says that a task has been accepted.
	TaskStarted struct{ Task *Task }
	// TaskSuspended says that a task is about to be suspended.
	TaskSuspended struct{ Task *Task }
	// TaskFinished says that a task is done.
	TaskFinished struct {
		Task *Task
		Err  error
	}
	// Panicked says that a panic on the loop has been recovered. Its stack is still there.
	Panicked struct{ Err *loopimpl.PanicError }
	// TasksCancelled says that closing has cancelled the tasks that it has got to.
	TasksCancelled struct{}
)

// Emit tells l's hooks of e, if there are any.
func (l *Loop) Emit(e Event) {
	if l.hooks != nil {
		l.hooks.Observe(e)
	}
}

// everHooked spares a process that has made no loop with hooks the walk up a context in SuppliedIn.
var everHooked atomic.Bool

func (l *Loop) setUpHooks() {
	if maker, ok := l.Capability(HooksKey{}).(HookMaker); ok {
		everHooked.Store(true)
		l.hooks = maker.HooksFor(l)
	}
}

// Supplied returns the T that l supplies in place of the system's, and reports whether there is one. T is an interface.
// l may be nil, and any goroutine may call it.
func Supplied[T any](l *Loop) (supplied T, ok bool) {
	if l != nil && l.hooks != nil {
		supplied, ok = l.hooks.(T)
	}
	return supplied, ok
}

// SuppliedIn is Supplied for the loop that ctx names.
func SuppliedIn[T any](ctx context.Context) (supplied T, ok bool) {
	if !everHooked.Load() {
		return supplied, false
	}
	return Supplied[T](Of(ctx))
}

// Sandbox is supplied by a loop whose program must not reach the real system.
type Sandbox interface {
	// Refuse returns the error of the call op, which would. cure says what to do instead.
	Refuse(op, cure string) error
	// Escape is Refuse for a call whose error must not go unnoticed. On a loop, it also reports the error.
	Escape(op, cure string) error
}

// CheckSandbox returns an error if l keeps the call op from the real system. l may be nil, and any goroutine may call it.
func (l *Loop) CheckSandbox(op, cure string) error {
	if sandbox, ok := Supplied[Sandbox](l); ok {
		return sandbox.Refuse(op, cure)
	}
	return nil
}

// Placement is a value in a context that says where a task runs, such as a simulated host. Code that starts a task with the
// values of somebody else's context leaves these out.
type Placement interface{ PlacesTasks() }
