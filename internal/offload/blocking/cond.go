package blocking

import (
	"sync"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

// Cond is a condition variable on which goroutines and the tasks of any loop can wait, first come, first served. The zero
// value is ready. Every method is called with the mutex held.
type Cond struct{ waiters container.List[*waiter] }

type waiter struct {
	node   container.Node[*waiter]
	woken  chan struct{} // for a goroutine, and for a task whose loop is a GoroutineWaiter
	loop   *sched.Loop   // for any other task
	parked sched.WaitList
}

// Run wakes the parked task, on its loop.
func (w *waiter) Run() { w.parked.WakeAllDecided() }

// Wait unlocks mu, waits for Signal or Broadcast, and locks mu again. It returns nil exactly if it was woken, and otherwise
// the error of the scope that ended first.
func (q *Cond) Wait(c Caller, mu *sync.Mutex) error { return q.wait(c, mu, nil) }

// wait is Wait that also has a new goroutine run start, unless that is nil.
func (q *Cond) wait(c Caller, mu *sync.Mutex, start func()) error {
	w := new(waiter)
	w.node.Value = w
	supplied, isSupplied := sched.Supplied[GoroutineWaiter](c.Loop())
	parks := c.fiber != nil && !isSupplied
	if parks {
		w.loop = c.Loop()
	} else {
		w.woken = make(chan struct{})
	}
	q.waiters.PushBack(&w.node)
	mu.Unlock()

	var err error
	switch {
	case parks:
		launch(start)
		err = c.fiber.Park(c.fiber.Context(), &w.parked, c.op)
	case c.fiber != nil:
		err = supplied.WaitForGoroutine(c.fiber, c.op, func() { launch(start) }, w.woken)
	default:
		launch(start)
		<-w.woken
	}

	mu.Lock()
	if !w.node.Linked() {
		return nil
	}
	q.waiters.Remove(&w.node)
	return netio.Interrupted(err)
}

// GoroutineWaiter is supplied by a loop that has to know when one of its tasks waits for a goroutine.
type GoroutineWaiter interface {
	// WaitForGoroutine suspends f's task until woken is closed, or returns the error of the task's innermost scope. Either way
	// it sees to it that start is called once.
	WaitForGoroutine(f *sched.Fiber, op string, start func(), woken <-chan struct{}) error
}

func launch(start func()) {
	if start != nil {
		go start()
	}
}

// Signal wakes the first waiter, and reports whether there was one.
func (q *Cond) Signal() bool {
	node := q.waiters.Front()
	if node == nil {
		return false
	}
	q.waiters.Remove(node)
	w := node.Value
	if w.loop != nil {
		w.loop.Send(w)
	} else {
		close(w.woken)
	}
	return true
}

// Broadcast wakes every waiter.
func (q *Cond) Broadcast() {
	for q.Signal() {
	}
}
