package queue

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// This file serves the callers that are not tasks of the queue's loop. f is the caller's fiber.

// errBlocked is the outcome of a try that has found the queue full, or empty.
var errBlocked = errors.New("the call has to wait")

// fromOutside does the operation between two steps. Only a call that has to wait takes a proxy task.
func (s *side[T]) fromOutside(ctx context.Context, f *sched.Fiber, op string, v T) (result T, err error) {
	if s.queue == nil || s.queue.loop == nil {
		return result, errs.Unbound(op)
	}
	if !s.queue.loop.TryCall(func() { result, err = s.try(op, v) }) {
		result, err = s.tryOnLoop(ctx, op, v)
	}
	if errors.Is(err, errBlocked) {
		return s.waitFromOutside(ctx, f, op, v)
	}
	return result, err
}

// try does the operation, or returns errBlocked. The caller is on the loop, in no task.
func (s *side[T]) try(op string, v T) (result T, err error) {
	if !s.available() {
		return result, errBlocked
	}
	if s == &s.queue.putters && s.queue.outlivedTasks() {
		return result, errs.Closed(op)
	}
	defer func() {
		if value := recover(); value != nil { // A priority queue calls the user's comparison.
			err = s.queue.loop.Recovered(value)
		}
	}()
	return s.act(v, true)
}

// outlivedTasks reports whether q is open, but no task would ever get an item that is put now.
func (q *Queue[T]) outlivedTasks() bool {
	return q.loop.Phase() >= sched.PhaseClosingProxies && !q.closed.Load()
}

// tryOnLoop and waitFromOutside are apart from fromOutside so that its results stay off the heap.
func (s *side[T]) tryOnLoop(ctx context.Context, op string, v T) (result T, _ error) {
	err := await.Call(ctx, s.queue.loop, op, func() (err error) {
		result, err = s.try(op, v)
		return err
	})
	return result, err
}

func (s *side[T]) waitFromOutside(ctx context.Context, f *sched.Fiber, op string, v T) (result T, _ error) {
	l := s.queue.loop
	err := await.ByProxy(ctx, l, f, op, func(ctx context.Context, f *sched.Fiber) error {
		got, err := s.waitInProxy(ctx, f, op, v)
		if err == nil { // Otherwise the caller may have left, and be reading result.
			result = got
		}
		return err
	})
	if errors.Is(err, loopimpl.ErrClosed) && await.LoopDone(ctx, f, op, l) == nil {
		// A closing loop takes no proxy tasks, but items may have come.
		if got, lastErr := s.tryOnLoop(context.Background(), op, v); !errors.Is(lastErr, errBlocked) {
			return got, lastErr
		}
	}
	return result, err
}

func (s *side[T]) waitInProxy(ctx context.Context, f *sched.Fiber, op string, v T) (zero T, err error) {
	w := s.join(f, v)
	for err == nil && !s.available() {
		err = await.Park(ctx, f, &s.line.Waiters, op)
		if w.outcome != nil {
			return s.served(w)
		}
	}
	oldest := s.leave(w)
	if err != nil {
		return zero, err
	}
	return s.act(v, !oldest)
}
