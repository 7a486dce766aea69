package sched

import (
	"context"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// A visit is how any goroutine gets at a loop's state without a lock on the loop's own path. If the loop is running,
// its driver does the work between two steps. If not, the caller holds the loop for a moment and does the work itself,
// so a loop behaves the same before, between and after its runs. One goroutine's visits happen in order. A visit is
// short: it does not wait, and queues users' code instead of running it.

// inbox is the visits that wait for the driver. The scheduler cannot simply Post each one: a driver that stops has to
// finish them, or they would wait for a run that may never come.
type inbox struct {
	visits []loopimpl.Callback // under Loop.mu
	spare  []loopimpl.Callback
}

type callbackFunc func()

func (fn callbackFunc) Run() { fn() }

// Held reports whether the calling goroutine is on the loop.
func (l *Loop) Held() bool {
	self := goid.Get()
	if f := l.current.Load(); f != nil && f.id == self {
		return true
	}
	return goid.ID(l.holder.Load()) == self
}

// Visit runs fn while holding l: now if it can, and otherwise soon.
func (l *Loop) Visit(fn func()) { l.visit(callbackFunc(fn)) }

// VisitCallback is Visit without a closure.
func (l *Loop) VisitCallback(cb loopimpl.Callback) { l.visit(cb) }

func (l *Loop) visit(cb loopimpl.Callback) {
	if l.Held() {
		cb.Run()
	} else {
		l.visitBefore(closed+1, cb)
	}
}

// visitBefore is visit for a caller off the loop. It refuses once the loop has reached the given phase.
func (l *Loop) visitBefore(refusal phase, cb loopimpl.Callback) bool {
	l.mu.Lock()
	if l.phase.Load() >= refusal {
		l.mu.Unlock()
		return false
	}
	if !l.driven.Load() {
		defer l.mu.Unlock()
		l.holdAndRun(cb)
		return true
	}
	l.inbox.visits = append(l.inbox.visits, cb)
	first := len(l.inbox.visits) == 1
	l.mu.Unlock()
	if first {
		_ = l.impl.Post((*inboxReader)(l)) // if impl has closed, the driver is about to stop and finish the visits
	}
	return true
}

// accept is visit for new work, which other goroutines may bring until closing starts, and the loop itself until its
// last task has ended.
func (l *Loop) accept(cb loopimpl.Callback) bool {
	if !l.Held() {
		return l.visitBefore(closing, cb)
	}
	if l.phase.Load() >= sealed {
		return false
	}
	cb.Run()
	return true
}

// holdAndRun runs under mu, while nobody drives the loop.
func (l *Loop) holdAndRun(cb loopimpl.Callback) {
	l.holder.Store(uintptr(goid.Get()))
	defer l.holder.Store(0)
	cb.Run()
}

// VisitIdle runs fn while holding l if nobody drives l, and reports whether it did. The caller is off the loop.
func (l *Loop) VisitIdle(fn func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.driven.Load() {
		l.holdAndRun(callbackFunc(fn))
	}
	return !l.driven.Load()
}

// VisitAndWait is Visit, but returns only when fn has. A task of another loop is suspended meanwhile.
func (l *Loop) VisitAndWait(op string, fn func()) {
	if l.Held() {
		fn()
		return
	}
	f, _ := caller()
	_ = f.await(context.Background(), op, l.startVisit(fn))
}

// visitAndBlock is VisitAndWait for a call that must not switch tasks.
func (l *Loop) visitAndBlock(fn func()) { <-l.startVisit(fn) }

func (l *Loop) startVisit(fn func()) <-chan struct{} {
	done := make(chan struct{})
	l.Visit(func() {
		defer close(done)
		fn()
	})
	return done
}

// inboxReader is the callback that makes the waiting visits.
type inboxReader Loop

func (r *inboxReader) Run() {
	l := (*Loop)(r)
	l.mu.Lock()
	visits := l.inbox.visits
	l.inbox.visits, l.inbox.spare = l.inbox.spare, nil
	l.mu.Unlock()
	for _, cb := range visits {
		cb.Run()
	}
	l.inbox.spare = turn.Recycle(visits)
}

// withEmptyInbox makes the waiting visits, and then calls fn under mu before another can arrive.
func (l *Loop) withEmptyInbox(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, cb := range l.inbox.visits {
		cb.Run()
	}
	l.inbox.visits = turn.Recycle(l.inbox.visits)
	fn()
}

// wake makes a waiting turn return.
func (l *Loop) wake() { l.Visit(func() {}) }
