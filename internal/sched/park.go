package sched

import (
	"context"

	"github.com/aio/aio/internal/coro"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/internal/simcap"
)

// The one way to wait. A parked fiber is on a WaitList and watches a scope. Whichever of the two reaches it first takes
// it off the other and queues it, so a wait has exactly one outcome, whatever else happens before the task resumes.

// budget is how many awaits in a row may finish without suspending.
const budget = 128

// waiter is something on a WaitList.
type waiter interface {
	// wake reports false if the waiter had given up, so that what it was offered goes to the next.
	wake() bool
}

// WaitList is a first-come, first-served list of waiters. The zero value is empty. It belongs to the loop.
type WaitList struct{ waiters list.List[waiter] }

// Empty reports whether nobody waits.
func (q *WaitList) Empty() bool { return q.waiters.Empty() }

// WakeOne queues the first waiter, whose Park will return nil, and reports whether there was one.
func (q *WaitList) WakeOne() bool { return !q.waiters.Empty() && q.wakeOne() }

func (q *WaitList) wakeOne() bool {
	for n := q.waiters.Front(); n != nil; n = q.waiters.Front() {
		q.waiters.Remove(n)
		if n.Value.wake() {
			return true
		}
	}
	return false
}

// WakeAll queues every waiter, in order.
func (q *WaitList) WakeAll() {
	for !q.waiters.Empty() {
		q.wakeOne()
	}
}

// Run is WakeAll, so that a timer can end a wait.
func (q *WaitList) Run() { q.WakeAll() }

// Begin starts an awaiting call named op, and yields if the task's budget is spent. It returns the calling task's
// fiber, which may be of another loop than l, or nil on a plain goroutine. l may be nil.
func (l *Loop) Begin(op string) (*Fiber, error) {
	if l != nil {
		if f := l.current.Load(); f != nil && f.id == goid.Get() && f.streak < l.threshold {
			f.streak++
			return f, nil
		}
	}
	return l.begin(op)
}

func (l *Loop) begin(op string) (*Fiber, error) {
	f := l.Running()
	if f == nil || f.driving {
		var inCallback bool
		if f, inCallback = caller(); inCallback {
			return nil, Misuse(op, ErrNotInTask, "start a task with async.Go and await there")
		} else if f == nil {
			return nil, nil
		}
	}
	if f.streak >= budget || f.loop.seeded && f.chooseToYield(op) {
		f.loop.soon((*resumption)(f))
		f.suspend(op)
	}
	f.streak++
	return f, nil
}

// BeginOn is Begin for a call that only l's own tasks may make.
func (l *Loop) BeginOn(op string) (*Fiber, error) {
	if l == nil {
		return nil, Unbound(op)
	}
	if !l.Held() {
		return nil, OffLoop(op)
	}
	return l.Begin(op)
}

// MustHold panics unless the caller is on l. It guards a call that has no error to return.
func (l *Loop) MustHold(op string) {
	if l == nil {
		panic(Unbound(op))
	}
	if !l.Held() {
		panic(OffLoop(op))
	}
}

func (f *Fiber) chooseToYield(op string) bool {
	t := f.task.Load()
	f.awaits++
	f.op = op
	return f.loop.sim.Choose(simcap.Point{Kind: simcap.Yield, Stream: t.id, N: f.awaits}, 2, t) == 1
}

// Park suspends f's task on q until q wakes it, which returns nil, or ctx ends, which returns ctx's error.
func (f *Fiber) Park(ctx context.Context, q *WaitList, op string) error {
	s, ok := ctx.(*scope.Scope)
	if !ok || s.Tree() != &f.loop.tree {
		return f.parkIndirect(ctx, q, op)
	}
	if err := s.Err(); err != nil {
		return err
	}
	s.Watch(&f.watch)
	q.waiters.PushBack(&f.place)
	f.scope, f.queue = s, q
	coro.Jump(f.beforeSwitch(op)) // suspend, without its frame
	f.afterSwitch()
	if f.aborted {
		f.aborted = false
		return s.Err()
	}
	return nil
}

// parkIndirect is Park for a ctx that is not itself a scope of f's loop.
func (f *Fiber) parkIndirect(ctx context.Context, q *WaitList, op string) error {
	if ctx.Done() == nil {
		f.ParkUntilWoken(q, op)
		return nil
	}
	s := f.loop.tree.Find(ctx)
	if s == nil {
		s = f.loop.tree.Open(ctx)
		defer s.Exit()
	}
	return f.Park(s, q, op)
}

// ParkUntilWoken is Park with no way to cancel.
func (f *Fiber) ParkUntilWoken(q *WaitList, op string) {
	q.waiters.PushBack(&f.place)
	f.suspend(op)
}

// suspend gives way, and returns when f's resumption has come up in the ready deque.
func (f *Fiber) suspend(op string) {
	coro.Jump(f.beforeSwitch(op))
	f.afterSwitch()
}

func (f *Fiber) beforeSwitch(op string) (next func() (struct{}, bool), yield func(struct{}) bool) {
	f.op, f.streak = op, 0
	if !f.quiet {
		f.noteSuspension()
	}
	return f.co.Aim(f.loop.successor())
}

func (f *Fiber) afterSwitch() {
	f.co.Land()
	f.loop.current.Store(f) // publish, which is too large to be inlined
	f.loop.watchdog.progress()
}

// noteSuspension does what most suspensions do not need.
func (f *Fiber) noteSuspension() {
	t := f.task.Load()
	t.cell.state.Store(started)
	f.armTimeout()
	if f.quiet = !f.loop.observed; !f.quiet {
		f.observe(t)
	}
}

// parked is a Fiber as its WaitList and its scope see it.
type parked Fiber

func (p *parked) wake() bool {
	if p.gaveUp() {
		return false
	}
	p.resume()
	return true
}

// gaveUp aborts the wait if its scope has ended with the news still on its way, from another goroutine or through a
// foreign context.
func (p *parked) gaveUp() bool {
	if !p.cancelledFirst() {
		return false
	}
	if p.scope != nil { // asking may have delivered the news
		p.ScopeEnded()
	}
	return true
}

func (p *parked) cancelledFirst() bool {
	return p.scope != nil && !p.loop.lateResult && p.scope.Ended()
}

func (p *parked) ScopeEnded() {
	p.queue.waiters.Remove(&p.place)
	if p.aborted = true; p.quorum != nil {
		p.quorum.waiting--
		p.quorum = nil
	}
	p.resume()
}

func (p *parked) resume() {
	if p.scope != nil {
		p.scope.Unwatch(&p.watch)
		p.scope, p.queue = nil, nil
	}
	p.loop.soon((*resumption)(p))
}
