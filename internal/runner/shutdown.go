package runner

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// shutdown is the progress of closing. It is not on the stack because a runtime.Goexit can interrupt closing, which
// then starts over.
type shutdown struct {
	limit      time.Duration
	unattended atomic.Bool // Whoever asked for closing does not wait for it. Any goroutine may set it.
	byGoexit   bool

	loopTimer     loopimpl.Timer
	realTimer     *time.Timer
	pastLoopLimit bool        // The limit has passed on the loop's clock.
	pastRealLimit atomic.Bool // It has passed in real time.

	lastRounds int   // how many rounds of callbacks runOwedCallbacks has run
	gaveUp     error // why tasks were left behind
	result     error // what Close returns; any goroutine may read it once the owner is done
}

// maxLastRounds ends a chain of OnDone callbacks that keep adding each other after the last task has ended.
const maxLastRounds = 100_000

// shutDown takes the loop through the phases of closing, and releases it. The caller is the driver.
func (l *Loop) shutDown() {
	o, s := l.core.Owner(), &l.shutdown
	if o.Phase() == sched.PhaseOpen {
		o.Advance(sched.PhaseClosing, nil)
		l.cancelTasks()
	}
	for o.Phase() < sched.PhaseSealed {
		l.endTasks()
		sealed := o.Advance(sched.PhaseSealed, func() bool { return l.core.Counts().Tasks == 0 || s.gaveUp != nil })
		if sealed && s.gaveUp != nil && (s.byGoexit || s.unattended.Load()) {
			l.core.Report(s.gaveUp) // No caller is waiting to be told.
		}
	}
	if o.Phase() < sched.PhaseClosed {
		l.abandonChildren()
		offload.CancelAll(&l.core)
		l.core.AbandonResults()
		l.runLastCallbacks()
		l.freeResources()
		o.Advance(sched.PhaseClosed, nil)
	}
	for !o.Release(l.owesNothing) {
		l.runOwedCallbacks()
	}
	l.leaveParent()
	o.MarkDone()
}

func (l *Loop) cancelTasks() {
	for _, t := range slices.Collect(l.core.Tasks()) {
		t.CancelForClose()
	}
	offload.CancelForClose(&l.core)
	l.core.Emit(sched.TasksCancelled{})
}

// endTasks runs turns until no task and no child is left, or sets shutdown.gaveUp.
func (l *Loop) endTasks() {
	o, s := l.core.Owner(), &l.shutdown
	for !l.emptied() && s.gaveUp == nil {
		if o.Phase() == sched.PhaseClosing && l.onlyProxiesLeft() {
			o.Advance(sched.PhaseClosingProxies, nil)
			l.cancelTasks()
		}
		l.startLimit()
		err := l.core.RunTurn(true)
		switch {
		case l.emptied():
		case err != nil:
			s.gaveUp = l.describeStuck(opClose, errs.ErrShutdownTimeout, err.Error())
		case s.pastRealLimit.Load() || s.pastLoopLimit: // Virtual time stands still for a task that keeps yielding.
			s.gaveUp = l.describeStuck(opClose, errs.ErrShutdownTimeout,
				fmt.Sprintf("they outlasted %v; have them obey their ctx, or raise WithShutdownTimeout", s.limit))
		}
	}
}

// onlyProxiesLeft reports whether the ordinary tasks have ended, and then the children, which it asks to close. Until they have,
// their clean-up can use l's queues and sockets.
func (l *Loop) onlyProxiesLeft() bool {
	counts := l.core.Counts()
	return counts.Tasks == counts.Proxies && l.closeChildren()
}

func (l *Loop) emptied() bool { return l.onlyProxiesLeft() && l.core.Counts().Tasks == 0 }

func (l *Loop) startLimit() {
	s := &l.shutdown
	if s.realTimer == nil {
		s.realTimer = time.AfterFunc(s.limit, func() {
			s.pastRealLimit.Store(true)
			l.wake()
		})
	}
	// Virtual time says nothing of how long a job has taken, so it counts only while there is none.
	switch {
	case offload.Running(&l.core) > 0:
		l.core.StopTimer(s.loopTimer)
		s.loopTimer = loopimpl.Timer{}
	case s.loopTimer == loopimpl.Timer{}:
		s.loopTimer = l.core.StartTimer(l.core.After(s.limit), turn.Func(func() { s.pastLoopLimit = true }))
	}
}

// runLastCallbacks runs the callbacks that a sealed loop owes, and then reports the errors that they have not read.
func (l *Loop) runLastCallbacks() {
	for settled := false; !settled; {
		l.runOwedCallbacks()
		if r := l.awaited; r != nil && r.Loop() == &l.core && !l.shutdown.byGoexit {
			_ = r.Err() // The run is about to return it.
		}
		l.core.ReportUnread()
		settled = l.core.Owner().Advance(sched.PhaseSealed, l.owesNothing)
	}
}

func (l *Loop) owesNothing() bool { return l.core.OwedCallbacks() == 0 }

// runOwedCallbacks runs the owed callbacks and those that they add, and drops what is left after maxLastRounds.
func (l *Loop) runOwedCallbacks() {
	s := &l.shutdown
	for !l.owesNothing() && s.lastRounds < maxLastRounds {
		s.lastRounds++
		for range l.core.OwedCallbacks() {
			l.core.RunOwedCallback()
		}
	}
	l.core.DropOwedCallbacks()
	s.lastRounds = 0 // The errors that are reported from now on are callbacks too, and must not be dropped.
	l.core.EndStep()
}

func (l *Loop) freeResources() {
	s := &l.shutdown
	for hook := l.onClose.next(); hook != nil; hook = l.onClose.next() {
		l.core.RunCallback(hook)
	}
	l.core.StopSpareFibers()
	l.core.EndStep()
	l.core.Watchdog().Stop()
	if s.realTimer != nil {
		s.realTimer.Stop()
	}
	s.result = errs.Join(s.gaveUp, l.childErrors(), l.impl.Close())
}
