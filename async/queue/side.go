package queue

import (
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// maxSpareWaiters bounds the memory that a side keeps so that waiting need not allocate.
const maxSpareWaiters = 64

// side is the callers of Put, or of Get, that wait. Its methods take and return a value, of which a Put uses the first and a Get
// the second.
type side[T any] struct {
	queue     *Queue[T]
	blockedAt int // the length of the queue at which they have to wait
	line      await.Line
	first     waiter[T] // It is in use while it has a fiber. Most sides need no other.
	spare     []*waiter[T]
}

// waiter is a call that waits.
type waiter[T any] struct {
	place await.Place
	side  *side[T]
	fiber *sched.Fiber
	value T
	// outcome is set once another call has done the operation for this one, and returns its result.
	outcome func() (T, error)
}

func (s *side[T]) init(q *Queue[T], blockedAt int) {
	s.queue, s.blockedAt = q, blockedAt
	s.first.init(s)
}

func (s *side[T]) available() bool { return !s.queue.blocks(s) }

// act does the operation, which need not wait.
func (s *side[T]) act(v T, overtakes bool) (T, error) {
	if s == &s.queue.getters {
		return s.queue.take(overtakes)
	}
	return v, s.queue.add(v, overtakes)
}

// count counts an operation in its side's line, and reports whether either side owes a call its turn.
//
// It is not generic on purpose. Generic code is compiled in the user's package, which can inline a function of package await only
// if ordinary code here has done so.
func count(own, other *await.Line, overtakes bool) bool { return own.Count(overtakes) || other.Owes() }

// serveOwed follows an operation of s if either side owes a call its turn. It wakes a waiter of the other side if that leaves
// something for it.
func (s *side[T]) serveOwed(other *side[T]) {
	s.line.Serve(s.available)
	other.line.Serve(other.available)
	if other.available() {
		other.line.Waiters.WakeOne()
	}
}

// join puts a call of f's task in line. The task parks until the waiter has an outcome, and calls served,
// or else calls leave when it stops waiting.
func (s *side[T]) join(f *sched.Fiber, v T) *waiter[T] {
	w := &s.first
	if w.fiber != nil {
		w = s.another()
	}
	w.fiber, w.value = f, v
	s.line.Join(&w.place)
	return w
}

// another returns a waiter other than s.first.
func (s *side[T]) another() (w *waiter[T]) {
	last := len(s.spare) - 1
	if last < 0 {
		return new(waiter[T]).init(s)
	}
	w, s.spare = s.spare[last], s.spare[:last]
	return w
}

func (w *waiter[T]) init(s *side[T]) *waiter[T] {
	w.side, w.place.Call = s, w
	return w
}

// leave takes w out of line, and reports whether it was the oldest call there. The caller has no further use for w.
func (s *side[T]) leave(w *waiter[T]) (oldest bool) {
	var zero T
	w.fiber, w.value = nil, zero
	if w != &s.first && len(s.spare) < maxSpareWaiters {
		s.spare = append(s.spare, w)
	}
	return s.line.Leave(&w.place)
}

// served is leave for a waiter that has an outcome, which it returns.
func (s *side[T]) served(w *waiter[T]) (T, error) {
	outcome := w.outcome
	w.outcome = nil
	s.leave(w)
	return outcome()
}

// Serve is the Call of w's await.Place.
func (w *waiter[T]) Serve() {
	if !w.fiber.Unpark() || !await.Resume(w.fiber) {
		return
	}
	defer func() {
		if value := recover(); value != nil { // The panic of a priority queue's comparison is the waiter's.
			w.outcome = func() (T, error) { panic(value) }
		}
	}()
	v, err := w.side.act(w.value, false)
	w.outcome = func() (T, error) { return v, err }
}
