package sched

import (
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/turn"
)

// OnDone queues fn on r's loop once r is done. With no loop left to queue it on, it calls fn itself.
func OnDone(r *Result, fn func()) (remove func() bool) {
	l := r.Loop()
	w := &doneWaiter{handle: Handle{loop: l, fn: placed(l, fn)}, result: r}
	switch {
	case l != nil && l.OnLoop():
		w.register()
	case l == nil || !l.SendBefore(PhaseSealed, turn.Func(w.register)):
		r.failIfLate()
		fn()
		return func() bool { return false }
	}
	return w.handle.Cancel
}

// doneWaiter is a callback on a result's list of waiters.
type doneWaiter struct {
	node   container.Node[Waiter]
	handle Handle
	result *Result
}

func (w *doneWaiter) register() {
	r := w.result
	switch {
	case w.handle.state.Load() == handleCancelled:
	case r.IsDone() && r.Waiters().Empty():
		w.Wake(true)
	default:
		w.node.Value = w
		r.Waiters().Add(&w.node)
		w.pin(+1)
		w.handle.undo = w.unregister
	}
}

func (w *doneWaiter) unregister() {
	if w.result != nil {
		w.result.Waiters().Remove(&w.node)
		w.pin(-1)
		w.result = nil
	}
}

// pin has the loop keep a future, so that the callback runs even if only closing settles that.
func (w *doneWaiter) pin(delta int) {
	if w.result.Bare() {
		w.result.Listeners().countWaiter(delta)
	}
}

// Wake implements Waiter.
func (w *doneWaiter) Wake(bool) bool {
	w.result = nil // Whoever keeps the remove function must not keep the result by that.
	w.handle.queue()
	return true
}
