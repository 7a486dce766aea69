package sched

import (
	"context"
	"slices"
)

// Quorum is a WaitList that wakes all of its waiters or none. A cancelled waiter stops counting at once, not when its
// task resumes.
type Quorum struct {
	list    WaitList
	waiting int
}

// Park is Fiber.Park on q.
func (q *Quorum) Park(ctx context.Context, f *Fiber, op string) error {
	q.waiting++
	f.quorum = q
	err := f.Park(ctx, &q.list, op)
	if err != nil && f.quorum != nil { // ctx had ended, so it never was on the list
		q.waiting--
	}
	f.quorum = nil
	return err
}

// WakeIfAtLeast wakes every waiter if there are n or more, and reports whether there were.
func (q *Quorum) WakeIfAtLeast(n int) bool {
	if q.waiting < n {
		return false
	}
	for _, w := range slices.Collect(q.list.waiters.All()) {
		w.(*parked).gaveUp()
	}
	if q.waiting < n {
		return false
	}
	for node := q.list.waiters.Front(); node != nil; node = q.list.waiters.Front() {
		q.list.waiters.Remove(node)
		node.Value.(*parked).resume()
	}
	q.waiting = 0
	return true
}
