package sched

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/loopimpl"
)

// shutdown is the progress of closing. It is not on the stack because a runtime.Goexit can interrupt closing, which
// then starts over.
type shutdown struct {
	byCallback bool
	byGoexit   bool
	final      bool        // the ready deque has had its last turn
	loopLimit  bool        // has passed on the loop's clock
	realLimit  atomic.Bool // has passed in real time
	loopTimer  loopimpl.Timer
	realTimer  *time.Timer
	lastTurns  int
	err        error
}

// maxLastTurns ends a chain of OnDone callbacks that keep adding each other after the last task has ended.
const maxLastTurns = 100_000

var closingLoop = scope.NewEnding(context.Canceled, loopimpl.ErrClosed)

// Close closes l, or has its driver do so, and waits until that is done.
func (l *Loop) Close() error {
	const op = "async.Loop.Close"
	if l.Running() != nil {
		return Misuse(op, ErrRunning, "a task cannot wait for its own end, so call Stop or return from main")
	}
	if l.Held() { // a callback cannot wait either, but nothing waits for it
		l.shutdown.byCallback = true
		l.request.Or(closeRequest)
		return nil
	}
	if l.IsClosed() {
		return nil
	}
	if l.inJob(op) {
		return Misuse(op, ErrRunning, "a job cannot wait for its own end, so call Stop or return from main")
	}
	for {
		err := l.drive(op, func() { l.request.Or(closeRequest) })
		switch {
		case err == nil:
			return l.closeErr
		case errors.Is(err, errThreadLock) && !l.wasLocked():
			result := make(chan error, 1)
			go func() { // not locked to a thread, like the tasks
				defer close(result)
				result <- l.Close()
			}()
			return <-result
		case errors.Is(err, ErrOffLoop):
			return err
		case errors.Is(err, loopimpl.ErrClosed) || l.askDriverToClose():
			f, _ := caller()
			_ = l.AwaitClose(context.Background(), f, op)
			return l.closeErr
		}
	}
}

func (l *Loop) wasLocked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.thread.Locked
}

func (l *Loop) askDriverToClose() (asked bool) {
	l.mu.Lock()
	if asked = l.driven.Load(); asked {
		l.request.Or(closeRequest)
	}
	l.mu.Unlock()
	l.wake()
	return asked
}

// shutDown runs on the driver.
func (l *Loop) shutDown() {
	s := &l.shutdown
	if l.phase.Load() == open {
		l.withEmptyInbox(func() { l.phase.Store(closing) })
		l.cancelTasks()
	}
	for l.phase.Load() < sealed {
		l.endTasks()
		l.withEmptyInbox(func() {
			if l.census.tasks == 0 || s.err != nil {
				l.phase.Store(sealed)
			}
		})
	}
	if s.err != nil && (s.byGoexit || s.byCallback) {
		l.Report(s.err) // no caller is waiting to be told
	}
	l.failPinned()
	l.runLastCallbacks()
	l.stopSpareFibers()
	l.watchdog.stop()
	if s.realTimer != nil {
		s.realTimer.Stop()
	}
	l.closeErr = Join(s.err, l.impl.Close())
	l.withEmptyInbox(func() { l.phase.Store(closed) })
}

func (l *Loop) cancelTasks() {
	for _, t := range slices.Collect(l.tasks.All()) {
		l.cancelForClose(t)
	}
	if l.sim != nil { // its clock would jump to the limit while another goroutine is halfway through a cancellation
		l.tree.AwaitDeliveries()
		l.withEmptyInbox(func() {})
	}
}

func (l *Loop) cancelForClose(t *Task) {
	if t.kind != guestTask || l.phase.Load() >= evicting {
		t.scope.End(closingLoop).Run()
		if j := t.job(); j != nil && j.caller != nil {
			j.scope.End(closingLoop).Run() // it may be under a Shield; one that clean-up starts there later is let be
		}
	}
}

// endTasks runs turns until no task is left, or sets shutdown.err.
func (l *Loop) endTasks() {
	const op = "async.Loop.Close"
	s := &l.shutdown
	for l.census.tasks > 0 && s.err == nil {
		if l.census.tasks == l.census.guests && l.phase.Load() == closing {
			l.withEmptyInbox(func() { l.phase.Store(evicting) })
			l.cancelTasks()
		}
		l.startLimit()
		err := l.turn(true)
		switch {
		case l.census.tasks == 0:
		case err != nil:
			s.err = l.describeStuck(op, ErrShutdownTimeout, err.Error())
		case s.realLimit.Load() || s.loopLimit: // virtual time stands still for a task that keeps yielding
			s.err = l.describeStuck(op, ErrShutdownTimeout,
				fmt.Sprintf("they outlasted %v; have them obey their ctx, or raise WithShutdownTimeout", l.cfg.ShutdownLimit))
		}
	}
}

func (l *Loop) startLimit() {
	s := &l.shutdown
	if s.realTimer == nil {
		s.realTimer = time.AfterFunc(l.cfg.ShutdownLimit, func() {
			s.realLimit.Store(true)
			l.wake()
		})
	}
	// Virtual time says nothing of how long a job has taken, so it counts only while there is none.
	if l.census.jobs > 0 {
		l.StopTimer(s.loopTimer)
		s.loopTimer = loopimpl.Timer{}
	} else if s.loopTimer == (loopimpl.Timer{}) {
		s.loopTimer = l.StartTimer(l.after(l.cfg.ShutdownLimit), callbackFunc(func() { s.loopLimit = true }))
	}
}

// runLastCallbacks runs the callbacks that a sealed loop owes, and then reports the errors that they have not read.
func (l *Loop) runLastCallbacks() {
	s := &l.shutdown
	for !s.final {
		for l.queued > 0 && s.lastTurns < maxLastTurns {
			s.lastTurns++
			_ = l.impl.RunOnce(false) // a failing loop only uses up the turns
		}
		l.reportUnread()
		l.withEmptyInbox(func() { s.final = l.queued == 0 || s.lastTurns == maxLastTurns })
	}
}

// Closing returns a channel that is closed when l is, for a wait that f makes from outside. It is nil for l's own
// tasks, which closing cancels, and for a nil l.
func (l *Loop) Closing(f *Fiber) <-chan struct{} {
	if l == nil || f.Loop() == l {
		return nil
	}
	return l.done
}

// AwaitClose waits, from outside, until l has closed or ctx has ended.
func (l *Loop) AwaitClose(ctx context.Context, f *Fiber, op string) error {
	return f.await(ctx, op, l.done)
}
