package sched

import (
	"slices"

	"github.com/aio/aio/internal/container"
)

// Waiter is something on a WaitList. A parked task is there through a Slot.
type Waiter interface {
	// Wake is called when the waiter has been taken off the list. It reports false if the waiter had given up, so that
	// what it was offered goes to the next.
	//
	// decided says that the event happened a while ago, on another goroutine. A cancellation that the loop has not been
	// told of by now came after it, and must not win.
	Wake(decided bool) bool
}

// WaitList is a first-come, first-served list of waiters. The zero value is empty. It belongs to the loop.
type WaitList struct{ waiters container.List[Waiter] }

// Empty reports whether nobody waits.
func (q *WaitList) Empty() bool { return q.waiters.Empty() }

// Add appends n.Value.
func (q *WaitList) Add(n *container.Node[Waiter]) { q.waiters.PushBack(n) }

// Remove undoes Add, unless the waiter has been woken.
func (q *WaitList) Remove(n *container.Node[Waiter]) { q.waiters.Remove(n) }

// WakeOne wakes the first waiter that has not given up, and reports whether there was one.
func (q *WaitList) WakeOne() bool { return !q.waiters.Empty() && q.wakeOne(false) }

func (q *WaitList) wakeOne(decided bool) bool {
	for n := q.waiters.Front(); n != nil; n = q.waiters.Front() {
		q.waiters.Remove(n)
		if n.Value.Wake(decided) {
			return true
		}
	}
	return false
}

// WakeAll wakes every waiter, in order.
func (q *WaitList) WakeAll() {
	for !q.waiters.Empty() {
		q.wakeOne(false)
	}
}

// WakeAllDecided is WakeAll for an event that no cancellation may overtake any more.
func (q *WaitList) WakeAllDecided() {
	for !q.waiters.Empty() {
		q.wakeOne(true)
	}
}

// DropCancelled ends the waits of the parked tasks whose cancellation is still on its way to the loop.
func (q *WaitList) DropCancelled() {
	for _, w := range slices.Collect(q.waiters.All()) {
		if slot, ok := w.(*Slot); ok {
			slot.wait.giveUpIfCancelled()
		}
	}
}

// Run is WakeAll, so that a timer or a socket can end a wait.
func (q *WaitList) Run() { q.WakeAll() }
