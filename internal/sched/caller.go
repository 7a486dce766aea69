package sched

import (
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/loopimpl"
)

// Any goroutine may call the functions in this file. They say where the caller is, and get work from there to a loop.

// goroutines holds the fiber of each goroutine that runs tasks, so that an await finds its task whatever ctx it was given.
// A driver is there with its loop's callback fiber.
var goroutines goid.Map[Fiber]

// OnLoop reports whether the calling goroutine is on l.
func (l *Loop) OnLoop() bool {
	self := goid.Get()
	if f := l.current.Load(); f != nil && f.id == self {
		return true
	}
	return l.owner.is(self)
}

// MustBeOn panics unless the caller is on l. It guards a call that has no error to return.
func (l *Loop) MustBeOn(op string) {
	if l == nil {
		panic(errs.Unbound(op))
	}
	if !l.OnLoop() {
		panic(errs.OffLoop(op))
	}
}

// Running returns the calling task's fiber if that is one of l's, and otherwise nil. l may be nil.
func (l *Loop) Running() *Fiber {
	if l != nil {
		if f := l.current.Load(); f != nil && f.id == goid.Get() {
			return f
		}
	}
	return nil
}

// Caller returns the calling task's fiber, whichever loop it is of, or nil. l is the likely one, and may be nil.
func (l *Loop) Caller() *Fiber {
	f := l.Running()
	if f == nil {
		f = goroutines.Load(goid.Get())
	}
	if f == nil || f.RunsCallbacks() {
		return nil
	}
	return f
}

// CallersLoop returns the loop whose task or callback the calling goroutine runs, or nil.
func CallersLoop() *Loop { return goroutines.Load(goid.Get()).Loop() }

// CallersOwner returns the Owner of CallersLoop, or nil.
func CallersOwner() *Owner {
	if l := CallersLoop(); l != nil {
		return &l.owner
	}
	return nil
}

// Send runs work on l: now if the caller is there or nobody drives l, and otherwise between two steps. work is short, does
// not wait, and runs none of the user's code.
func (l *Loop) Send(work loopimpl.Callback) { l.SendBefore(PhaseNever, work) }

// post has the driver run cb in its next turn, however long it is until then. Unlike Send it never runs anything itself, so the
// caller may hold any lock.
func (l *Loop) post(cb loopimpl.Callback) { _ = l.cfg.Impl.Post(cb) }

// SendBefore is Send, except that it refuses once l has reached the given phase. It reports whether it accepted work.
func (l *Loop) SendBefore(limit Phase, work loopimpl.Callback) bool {
	if !l.OnLoop() {
		return l.owner.send(work, limit)
	}
	if l.Phase() >= limit {
		return false
	}
	work.Run()
	return true
}

// TryCall runs work on l and reports true, if that takes no waiting: l is stopped, or idle with nothing sent to it. work is as
// for Send, and the caller is off l. It is the first step of await.Call, for callers that cannot wait or must not allocate.
func (l *Loop) TryCall(work func()) bool {
	o := &l.owner
	if !o.Driven() {
		return o.runIfStopped(work)
	}
	return l.direct != nil && !o.pending.Load() && l.direct.Borrow(func() {
		tasks := l.counts.Tasks
		o.runAsOwner(work)
		// The driver may be waiting for a result or, if it has no goal, for a task to end. Neither need make anything ready.
		if r := l.goal.result; !l.goal.set && l.counts.Tasks < tasks || r != nil && r.state.Load() > claimed {
			l.direct.Wake()
		}
	})
}

// newWorkLimit returns the phase from which l refuses the caller's new work. Other goroutines may bring some until closing
// starts, and the loop itself until its last task has ended.
func (l *Loop) newWorkLimit() Phase {
	if l.OnLoop() {
		return PhaseSealed
	}
	return PhaseClosing
}
