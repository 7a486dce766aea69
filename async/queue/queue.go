package queue

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Unbounded is the capacity of a queue whose Put never waits.
const Unbounded = -1

// ErrClosed is the error of Put on a closed queue, and of Get on one that is closed and empty. It is not
// async.ErrClosed, which is about the loop.
var ErrClosed = errors.New("queue: closed")

// Queue holds items of type T. Waiters are woken in the order in which they came. As in asyncio, a woken waiter tries
// again when it runs, so a call that comes in between may get there first. A waiting Put or Get is overtaken at most 128 times.
// After that, the call that makes room or brings an item completes the waiting one on the spot.
type Queue[T any] struct {
	loop   *sched.Loop
	items  store[T]
	closed atomic.Bool

	getters, putters side[T]
	unfinished       int // items put, less calls of TaskDone
	joiners          sched.WaitList
}

// New returns a first-in, first-out queue on ctx's loop; the end of ctx does nothing to it. It panics unless capacity is
// positive or Unbounded. If ctx has no loop, the queue's calls fail.
func New[T any](ctx context.Context, capacity int) *Queue[T] {
	return build(ctx, "queue.New", capacity, store[T]{})
}

// NewLIFO is New for a queue whose Get returns the newest item.
func NewLIFO[T any](ctx context.Context, capacity int) *Queue[T] {
	return build(ctx, "queue.NewLIFO", capacity, store[T]{lifo: true})
}

// NewPriority is New for a queue whose Get returns the least item, and the oldest among equals. cmp is as for
// slices.SortFunc, and must not await or use the queue.
func NewPriority[T any](ctx context.Context, capacity int, cmp func(a, b T) int) *Queue[T] {
	if cmp == nil {
		panic(errs.NilFunc("queue.NewPriority"))
	}
	return build(ctx, "queue.NewPriority", capacity, store[T]{ranked: &ranked[T]{cmp: cmp}})
}

func build[T any](ctx context.Context, op string, capacity int, items store[T]) *Queue[T] {
	checkCapacity(op, capacity)
	q := &Queue[T]{loop: sched.Of(ctx), items: items}
	q.getters.init(q, 0)
	q.putters.init(q, capacity)
	return q
}

func checkCapacity(op string, capacity int) {
	if capacity < 1 && capacity != Unbounded {
		panic(fmt.Errorf("%s: the capacity is %d; pass 1 or more, or queue.Unbounded", op, capacity))
	}
}

const opPut, opGet = "queue.Queue.Put", "queue.Queue.Get"

// Put adds v, waiting while q is full. If ctx ends first, Put returns its error and adds nothing. After Close it returns
// ErrClosed. Any goroutine may call it.
func (q *Queue[T]) Put(ctx context.Context, v T) error {
	f, err := sched.BeginLive(ctx, q.loop, opPut)
	switch {
	case err != nil:
		return err
	case f == nil || f.Loop() != q.loop:
		_, err = q.putters.fromOutside(ctx, f, opPut, v)
		return err
	case !q.blocks(&q.putters):
		return q.add(v, true)
	}
	// Put and Get each park by themselves, since every further frame costs a mispredicted return after a switch.
	w := q.putters.join(f, v)
	for {
		err = f.Park(ctx, &q.putters.line.Waiters, opPut)
		if w.outcome != nil {
			_, err = q.putters.served(w)
			return err
		}
		if err != nil || !q.blocks(&q.putters) {
			break
		}
	}
	oldest := q.putters.leave(w)
	if err != nil {
		return err
	}
	return q.add(v, !oldest)
}

// Get removes and returns the next item, waiting while q is empty. If ctx ends first, Get returns its error and takes
// nothing. After Close it returns what is left, and then ErrClosed. Any goroutine may call it, but one that has to wait
// goes on only while the loop runs.
func (q *Queue[T]) Get(ctx context.Context) (T, error) {
	var zero T
	f, err := sched.BeginLive(ctx, q.loop, opGet)
	switch {
	case err != nil:
		return zero, err
	case f == nil || f.Loop() != q.loop:
		return q.getters.fromOutside(ctx, f, opGet, zero)
	case !q.blocks(&q.getters):
		return q.take(true)
	}
	w := q.getters.join(f, zero)
	for {
		err = f.Park(ctx, &q.getters.line.Waiters, opGet)
		if w.outcome != nil {
			return q.getters.served(w)
		}
		if err != nil || !q.blocks(&q.getters) {
			break
		}
	}
	oldest := q.getters.leave(w)
	if err != nil {
		return zero, err
	}
	return q.take(!oldest)
}

// blocks reports whether the callers of one of q's sides have to wait.
func (q *Queue[T]) blocks(s *side[T]) bool { return q.items.n == s.blockedAt && !q.closed.Load() }

// add is Put once that need not wait. overtakes says that the caller is not the oldest of those that wait.
func (q *Queue[T]) add(v T, overtakes bool) error {
	if q.closed.Load() {
		return ErrClosed
	}
	q.items.push(v)
	q.unfinished++
	if count(&q.putters.line, &q.getters.line, overtakes) {
		q.putters.serveOwed(&q.getters)
	} else {
		q.getters.line.Waiters.WakeOne()
	}
	return nil
}

// take is Get once that need not wait.
func (q *Queue[T]) take(overtakes bool) (v T, err error) {
	if q.items.n == 0 {
		return v, ErrClosed
	}
	v = q.items.pop()
	if count(&q.getters.line, &q.putters.line, overtakes) {
		q.getters.serveOwed(&q.putters)
	} else {
		q.putters.line.Waiters.WakeOne()
	}
	return v, nil
}

// TryPut adds v unless q is full or closed, and reports whether it did.
func (q *Queue[T]) TryPut(v T) bool {
	q.loop.MustBeOn("queue.Queue.TryPut")
	return !q.blocks(&q.putters) && q.add(v, true) == nil
}

// TryGet removes and returns the next item, and reports whether there was one.
func (q *Queue[T]) TryGet() (T, bool) {
	q.loop.MustBeOn("queue.Queue.TryGet")
	v, err := q.take(true)
	return v, err == nil
}

// Len returns the number of items in q.
func (q *Queue[T]) Len() int {
	q.loop.MustBeOn("queue.Queue.Len")
	return q.items.n
}

// All gets and yields items until q is closed and empty. If ctx ends first, it yields ctx's error and ends, having taken
// nothing more. Any goroutine may range over it.
func (q *Queue[T]) All(ctx context.Context) iter.Seq2[T, error] { return untilClosed(ctx, q.Get) }

func untilClosed[T any](ctx context.Context, get func(context.Context) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			v, err := get(ctx)
			if errors.Is(err, ErrClosed) || !yield(v, err) || err != nil {
				return
			}
		}
	}
}

// Close says that no more items will come, and wakes every waiting Put and Get. The items in q stay to be taken. Closing
// again does nothing. Any goroutine may call it; those who wait go on once the loop runs.
func (q *Queue[T]) Close() {
	if q.closed.Swap(true) || q.loop == nil {
		return
	}
	q.loop.Send(turn.Func(func() {
		q.getters.line.Waiters.WakeAll()
		q.putters.line.Waiters.WakeAll()
	}))
}

// TaskDone tells Join that one item has been dealt with. It panics if called more often than items were put.
func (q *Queue[T]) TaskDone() {
	q.loop.MustBeOn("queue.Queue.TaskDone")
	if q.unfinished == 0 {
		panic(errors.New("queue.Queue.TaskDone: called more often than items were put; call it once for each Get"))
	}
	q.unfinished--
	if q.unfinished == 0 {
		q.joiners.WakeAll()
	}
}

// Join suspends the task until TaskDone has been called for every item that has been put. If ctx ends first, it returns
// ctx's error.
func (q *Queue[T]) Join(ctx context.Context) error {
	const op = "queue.Queue.Join"
	f, err := q.loop.BeginOn(op)
	if err != nil || q.unfinished == 0 {
		return err
	}
	return f.Park(ctx, &q.joiners, op)
}
