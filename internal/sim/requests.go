package sim

import (
	"cmp"
	"slices"
	"sync"

	"github.com/aio/aio/internal/turn"
)

// This file carries work from goroutines to a simulated loop in an order that replays.
//
// Goroutines that run side by side reach the loop in any order. So their requests wait here until every goroutine is
// blocked, and the loop then takes them sorted.

// RequestClass is a kind of request. The loop takes the classes in this order.
type RequestClass uint8

// The classes.
const (
	Transfer     RequestClass = iota // A socket has something to send, or wants something to receive.
	ContextEnded                     // A standard context has ended.
	Opening                          // A goroutine dials or listens.
	JobEnded                         // A job has returned.
)

// Request is work for the loop. The fields before Work sort it, and must not depend on how goroutines were interleaved.
// Requests that are equal in all of them stay in the order of their arrival.
type Request struct {
	Class RequestClass
	Loop  uint64 // tells apart the IDs of different loops
	ID    uint64
	Name  string
	Work  turn.Callback

	waiting bool // under Queue.mu
}

// Requests is the requests that the loop has yet to take. Any goroutine of the simulation may use it.
type Requests struct {
	notify func()

	mu      sync.Mutex
	waiting []*Request
	closed  bool
}

// NewRequests returns a Queue that calls notify, under its lock, whenever it stops being empty.
func NewRequests(notify func()) *Requests { return &Requests{notify: notify} }

// Submit adds r, unless r is waiting already or q is closed.
func (q *Requests) Submit(r *Request) {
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
func (q *Requests) MoveTo(core *turn.Core) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	moved := len(q.waiting) > 0
	slices.SortStableFunc(q.waiting, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Loop, b.Loop), cmp.Compare(a.ID, b.ID),
			cmp.Compare(a.Name, b.Name))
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
func (q *Requests) NeedsNetwork() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.waiting, func(r *Request) bool { return r.Class == Transfer || r.Class == Opening })
}

// Close makes Submit do nothing, and so safe for a goroutine outside the simulation.
func (q *Requests) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

// Closed reports whether Close has been called.
func (q *Requests) Closed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}
