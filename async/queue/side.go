package queue

import (
	"context"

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
	spare     []*waiter[T]
}

// waiter is a call that waits.
type waiter[T any] struct {
	place await.Place
	side  *side[T]
	fiber *sched.Fiber
	value T
	// outcome is set once another call has done the operation for this one, and returns its error.
	outcome func() error
}

func (s *side[T]) available() bool { return s.queue.items.n != s.blockedAt || s.queue.closed.Load() }

// act does the operation, which need not wait.
func (s *side[T]) act(v T, overtakes bool) (T, error) {
	if s == &s.queue.getters {
		return s.queue.take(overtakes)
	}
	return v, s.queue.add(v, overtakes)
}

// done follows an operation of s, which has made one of the other side possible.
func (s *side[T]) done(other *side[T], overtakes bool) {
	if overtakes {
		s.line.Overtaken()
		if s.line.Owes() {
			s.line.Serve(s.available)
		}
	}
	if other.line.Owes() {
		other.line.Serve(other.available)
		if !other.available() {
			return
		}
	}
	other.line.Waiters.WakeOne()
}

// wait does the operation in f's task once that is possible, or returns ctx's error.
func (s *side[T]) wait(ctx context.Context, f *sched.Fiber, op string, v T) (zero T, err error) {
	w := s.newWaiter()
	w.fiber, w.value = f, v
	s.line.Join(&w.place)
	for err == nil && w.outcome == nil && !s.available() {
		// This is await.Park, inlined by hand: each frame costs a mispredicted return after a switch.
		await.Pause(f)
		err = f.Park(ctx, &s.line.Waiters, op)
		err = await.AfterPark(f, &s.line.Waiters, err)
	}
	oldest := s.line.Leave(&w.place)
	v, outcome := w.value, w.outcome
	s.recycle(w)
	switch {
	case outcome != nil:
		return v, outcome()
	case err != nil:
		return zero, err
	}
	return s.act(v, !oldest)
}

// Serve implements await.Place.
func (w *waiter[T]) Serve() {
	if !w.fiber.Unpark() || !await.Resume(w.fiber) {
		return
	}
	defer func() {
		if value := recover(); value != nil { // The panic of a priority queue's comparison is the waiter's.
			w.outcome = func() error { panic(value) }
		}
	}()
	v, err := w.side.act(w.value, false)
	w.value, w.outcome = v, func() error { return err }
}

func (s *side[T]) newWaiter() *waiter[T] {
	if last := len(s.spare) - 1; last >= 0 {
		w := s.spare[last]
		s.spare = s.spare[:last]
		return w
	}
	w := &waiter[T]{side: s}
	w.place.Call = w
	return w
}

func (s *side[T]) recycle(w *waiter[T]) {
	if len(s.spare) < maxSpareWaiters {
		var zero T
		w.fiber, w.value, w.outcome = nil, zero, nil
		s.spare = append(s.spare, w)
	}
}
