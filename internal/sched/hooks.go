package sched

import (
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// Hooks is how a simulation follows and steers a loop. All but ForeignEnded are called on the loop. With hooks, every step
// goes through the driver and every await takes the slow path.
type Hooks interface {
	// BeforeTurn may end the run, or the wait for tasks while closing, by returning an error.
	BeforeTurn() error
	// TaskStarted is called when t has been accepted.
	TaskStarted(t *Task)
	// BeforeStep reports whether step, which starts or resumes t, may run now. If not, the hooks queue it again later.
	BeforeStep(t *Task, step loopimpl.Callback) bool
	// BeforeAwait is called as the awaiting call op begins. It may suspend f.
	BeforeAwait(f *Fiber, op string)
	// Suspended is called as t is about to be suspended.
	Suspended(t *Task)
	// TaskFinished is called once t is done.
	TaskFinished(t *Task, err error)
	// Panicked is called as soon as a panic on the loop has been recovered.
	Panicked(err *PanicError)
	// ForeignEnded is scope.Host's method.
	ForeignEnded(root *scope.ForeignRoot)
}

// Hooks returns l's hooks, or nil if l is not simulated. Any goroutine may call it.
func (l *Loop) Hooks() Hooks { return l.cfg.Hooks }

// Simulated reports whether l runs on a simulated loop. Any goroutine may call it.
func (l *Loop) Simulated() bool { return l.cfg.Hooks != nil }
