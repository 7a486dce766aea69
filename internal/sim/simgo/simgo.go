// Package simgo carries work from goroutines to a simulated loop in an order that replays.
//
// Goroutines that run side by side reach the loop in any order. So their requests wait here until every goroutine is
// blocked, and the loop then takes them sorted.
package simgo

import (
	"cmp"
	"slices"
	"sync"

	"github.com/aio/aio/internal/turn"
)

// Class is a kind of request. The loop takes the classes in this order.
type Class uint8

// The classes.
const (
	Transfer     Class = iota // A socket has something to send, or wants something to receive.
	ContextEnded              // A standard context has ended.
	Open                      // A goroutine dials or listens.
	JobEnded                  // A job has returned.
)

// Request is work for the loop. The fields before Work sort it, and must not depend on how goroutines were interleaved.
// Requests that are equal in all of them stay in the order of their arrival.
type Request struct {
	Class Class
	ID    uint64
	Name  string
	Work  turn.Callback

	waiting bool // under Queue.mu
}

// Queue is the requests that the loop has yet to take. Any goroutine of the simulation may use it.
type Queue struct {
	notify func()

	mu      sync.Mutex
	waiting []*Request
	closed  bool
}

// NewQueue returns a Queue that calls notify, under its lock, whenever it stops being empty.
func NewQueue(notify func()) *Queue { return &Queue{notify: notify} }

// Submit adds r, unless r is waiting already or q is closed.
func (q *Queue) Submit(r *Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r.waiting || q.closed {
		return
	}
	r.waiting = true
	q.waiting = append(q.waiting, r)
	if len(q.waiting) == 1 {
		q.notify()
	}
}

// MoveTo puts the work of every request in core's ready deque, and reports whether there was any. The caller is on the
// loop, and every other goroutine is blocked.
//
// Transfers go to the front. What goroutines wrote after one event is then sent before the next event, and not in one piece
// with what that makes them write, whose readers would race.
func (q *Queue) MoveTo(core *turn.Core) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	moved := len(q.waiting) > 0
	slices.SortStableFunc(q.waiting, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	})
	for _, r := range slices.Backward(q.waiting) {
		if r.Class == Transfer {
			core.CallNext(r.Work)
		}
	}
	for _, r := range q.waiting {
		r.waiting = false
		if r.Class != Transfer {
			core.CallSoon(r.Work)
		}
	}
	clear(q.waiting)
	q.waiting = q.waiting[:0]
	return moved
}

// NeedsNetwork reports whether a goroutine is waiting for the loop to serve a socket.
func (q *Queue) NeedsNetwork() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.waiting, func(r *Request) bool { return r.Class == Transfer || r.Class == Open })
}

// Close makes Submit do nothing, and so safe for a goroutine outside the simulation.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

// Closed reports whether Close has been called.
func (q *Queue) Closed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}
