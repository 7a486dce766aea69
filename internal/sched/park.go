package sched

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched/coro"
	"github.com/aio/aio/internal/sched/scope"
)

// This file is the one way for a task to wait. A parked task is on one or more WaitLists and watches a scope. Whichever of
// these reaches it first takes it off the others and queues it, so a wait has exactly one outcome, whatever else happens
// before the task resumes.

// Slot is a parked task's place on one WaitList.
type Slot struct {
	List *WaitList
	// Label, if it is not nil, says in a snapshot what the slot waits for. Any goroutine may call it.
	Label fmt.Stringer
	// OnGiveUp, if it is not nil, is called as soon as the task leaves List without having been woken by it.
	OnGiveUp func()

	node  container.Node[Waiter]
	wait  *wait
	index int
}

// wait is the state of a fiber's one wait.
type wait struct {
	fiber *Fiber
	slots []Slot       // nil unless the task is parked
	scope *scope.Scope // nil unless the task is parked and can be cancelled
	watch container.Node[scope.Watcher]
	woken int     // the index of the slot that ended the wait, or byScope
	own   [1]Slot // the slot of Park

	// A task that waits under a foreign context tends to do so again. Keeping the scope that stands for that context saves
	// a dozen allocations each time. It is released when the task parks under another, or ends.
	foreign     *scope.Scope
	foreignDone <-chan struct{}
}

// byScope is the value of wait.woken when the end of the scope has ended the wait.
const byScope = -1

func (w *wait) init(f *Fiber) {
	w.fiber = f
	w.watch.Value = w
	w.own[0].attach(w, 0)
}

func (s *Slot) attach(w *wait, index int) {
	s.node.Value, s.wait, s.index = s, w, index
}

// Park suspends f's task on q until q wakes it, which returns nil, or ctx ends, which returns ctx's error.
func (f *Fiber) Park(ctx context.Context, q *WaitList, op string) error {
	return f.park(ctx, q, nil, op)
}

// ParkAny is Park on several lists at once. It returns the index of the slot that woke the task. Under a ctx that has
// ended, it joins no list and calls no OnGiveUp.
func (f *Fiber) ParkAny(ctx context.Context, slots []Slot, op string) (woken int, err error) {
	err = f.park(ctx, nil, slots, op)
	return f.wait.woken, err
}

// ParkUntilWoken is Park with no way to cancel.
func (f *Fiber) ParkUntilWoken(q *WaitList, op string) { _ = f.park(nil, q, nil, op) } //nolint:staticcheck // See park.

// park waits on q, or on slots if q is nil. A nil ctx is one that never ends.
func (f *Fiber) park(ctx context.Context, q *WaitList, slots []Slot, op string) error {
	w := &f.wait
	s, ours := ctx.(*scope.Scope)
	switch {
	case ours && s.Tree() == &f.loop.tree:
		w.releaseForeign()
	case ctx == nil:
	case ctx.Done() == w.foreignDone:
		s = w.foreign
	default:
		s = w.scopeOf(ctx)
	}
	if s != nil {
		if !s.Quiet() && s.Err() != nil {
			return s.Err()
		}
		s.Watch(&w.watch)
	}
	if q != nil {
		w.own[0].List = q
		q.Add(&w.own[0].node)
		w.slots = w.own[:]
	} else {
		w.join(slots)
	}
	w.scope = s
	coro.Switch(f.beforeSwitch(op))
	f.afterSwitch()
	if w.woken == byScope {
		return s.Err()
	}
	return nil
}

func (w *wait) join(slots []Slot) {
	for i := range slots {
		slot := &slots[i]
		slot.attach(w, i)
		slot.List.Add(&slot.node)
	}
	w.slots = slots
}

// scopeOf returns the scope of the fiber's loop that ends when ctx does, or nil if ctx never ends. ctx is neither a scope of
// that loop nor the context that w.foreign stands for.
func (w *wait) scopeOf(ctx context.Context) *scope.Scope {
	w.releaseForeign()
	tree, done := &w.fiber.loop.tree, ctx.Done()
	if done == nil {
		return nil
	}
	if s := tree.Find(ctx); s != nil {
		return s
	}
	w.foreign, w.foreignDone = tree.Open(ctx), done
	return w.foreign
}

func (w *wait) releaseForeign() {
	if s := w.foreign; s != nil {
		w.foreign, w.foreignDone = nil, nil
		s.Exit()
	}
}

// Wake implements Waiter.
func (s *Slot) Wake(decided bool) bool {
	w := s.wait
	if !decided && !w.quiet() && w.scope.Ended() {
		w.giveUp()
		return false
	}
	w.end(s.index)
	return true
}

// ScopeEnded implements scope.Watcher.
func (w *wait) ScopeEnded() { w.end(byScope) }

// WaitScope returns the scope that f's task is parked under, or nil.
func (f *Fiber) WaitScope() *scope.Scope { return f.wait.scope }

// WaitCancelled reports whether f's task is parked under a scope that has ended, although the loop has not been told.
func (f *Fiber) WaitCancelled() bool { return !f.wait.quiet() && f.wait.scope.Ended() }

// quiet reports whether the wait is certainly not cancelled. It is inlined, and spares most wake-ups a call.
func (w *wait) quiet() bool { return w.scope == nil || w.scope.Quiet() }

// giveUpIfCancelled ends the wait if its scope has ended with the news still on its way, from another goroutine or
// through a foreign context.
func (w *wait) giveUpIfCancelled() bool {
	cancelled := w.fiber.WaitCancelled()
	if cancelled {
		w.giveUp()
	}
	return cancelled
}

// giveUp ends a wait whose scope has ended.
func (w *wait) giveUp() {
	if w.scope != nil { // Asking a foreign context may have delivered the news, and ended the wait.
		w.end(byScope)
	}
}

// end takes the task off all that it waits for, and queues it.
func (w *wait) end(woken int) {
	if w.scope != nil {
		w.scope.Unwatch(&w.watch)
	}
	for i := range w.slots {
		if slot := &w.slots[i]; i != woken {
			slot.List.Remove(&slot.node)
			if slot.OnGiveUp != nil {
				slot.OnGiveUp()
			}
		}
	}
	w.scope, w.slots, w.own[0].List, w.woken = nil, nil, nil, woken
	if f := w.fiber; f.loop.core != nil { // This is Loop.CallSoon, which is too large for the compiler to inline.
		f.loop.core.CallSoon(f)
	} else {
		f.loop.CallSoon(f)
	}
}

// Unpark ends the wait of f's task, which has called Park, as if its list had woken it. It does nothing if that wait has ended
// and the task has yet to resume. It reports whether Park will return nil.
func (f *Fiber) Unpark() bool {
	w := &f.wait
	if w.slots != nil && !w.giveUpIfCancelled() {
		w.own[0].List.Remove(&w.own[0].node)
		w.end(0)
	}
	return w.woken != byScope && f.loop.Phase() < PhaseSealed
}
