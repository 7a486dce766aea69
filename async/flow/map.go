package flow

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Map returns a stream of fn's results for the items of in, in the order of the items. Each call of fn is a task. To
// compute on every core, call async.ToThread in fn, with a limit of several times the number of cores.
//
// Map takes at most limit items ahead, counting the calls under way and the results that wait to be yielded. So one slow
// call holds up the rest once limit items lie behind it: if the calls vary, choose a generous limit, or use [MapUnordered].
//
// A failure of fn or of in cancels the calls under way, and so does the end of ctx or of the range. Map then yields the
// results up to the first one that is missing, so that the nth result always belongs to the nth item. After those it
// yields every real error, joined, or else ctx's error.
//
// The items that earlier stages hold when ctx ends are still given to fn, with a ctx that has ended. So a function that
// does not await, or that awaits under async.Shield, loses no item.
func Map[In, Out any](in Stream[In], limit int, fn func(context.Context, In) (Out, error)) Stream[Out] {
	return mapped("flow.Map", true, in, limit, fn)
}

// MapUnordered is [Map], except that it yields each result as soon as it is there. After a failure, or the end of ctx, it
// yields the result of every call that succeeded, and then the error.
func MapUnordered[In, Out any](in Stream[In], limit int, fn func(context.Context, In) (Out, error)) Stream[Out] {
	return mapped("flow.MapUnordered", false, in, limit, fn)
}

func mapped[In, Out any](op string, ordered bool, in Stream[In], limit int, fn func(context.Context, In) (Out, error)) Stream[Out] {
	switch {
	case in == nil:
		return failing[Out](nilStream(op))
	case limit < 1:
		return failing[Out](fmt.Errorf("%s: the limit is %d; pass 1 or more", op, limit))
	case fn == nil:
		return failing[Out](errs.NilFunc(op))
	}
	origin := callsite.Address(fn)
	return windowed(op, func(ctx context.Context, w *window[Out]) error {
		m := &mapper[In, Out]{window: w, fn: fn, ordered: ordered}
		return await.WithGroup(ctx, op, func(ctx context.Context, g *await.Group) error {
			return each(ctx, &w.input, in, func(item In) bool {
				if m.admits(limit) {
					c := m.newCall(item)
					g.Launch(ctx, &c.task, sched.Spec{Op: op, Body: c, Origin: origin})
					w.waitBelow(ctx, limit)
				}
				return true
			})
		})
	})
}

// mapper is a Map or a MapUnordered that is under way.
type mapper[In, Out any] struct {
	*window[Out]
	fn      func(context.Context, In) (Out, error)
	ordered bool

	pending  container.Deque[*call[In, Out]] // If ordered, the calls whose results have not been delivered.
	running  int
	returned sched.WaitList // It is woken whenever a call returns.
	stopped  bool           // A call has failed, or has left a gap in the order.
}

// admits reports whether another call is of any use, once fewer than limit are running. It has to wait only after ctx has
// ended, when waitBelow no longer does.
func (m *mapper[In, Out]) admits(limit int) bool {
	for m.running >= limit {
		m.loop.Running().ParkUntilWoken(&m.returned, m.op)
	}
	return !m.stopped && !m.left.Load()
}

func (m *mapper[In, Out]) newCall(item In) *call[In, Out] {
	c := &call[In, Out]{mapper: m, item: item}
	m.running++
	m.promise()
	if m.ordered {
		m.pending.PushBack(c)
	}
	return c
}

// call is the task for one item. Having the task inside it saves two allocations for each item.
type call[In, Out any] struct {
	task      sched.Task
	mapper    *mapper[In, Out]
	item      In
	value     Out
	succeeded bool
}

// Call implements sched.Body.
func (c *call[In, Out]) Call(ctx context.Context) (err error) {
	m := c.mapper
	defer func() {
		m.running--
		m.returned.WakeOne()
		if !c.succeeded && (m.ordered || err == nil || !sched.IsCancellation(ctx, err)) { // A panic leaves err nil.
			m.stopped = true
		}
	}()
	var item In
	item, c.item = c.item, item // A result that waits for its turn must not keep its item in memory.
	if c.value, err = m.fn(ctx, item); err != nil {
		return err
	}
	c.succeeded = true
	if !m.ordered {
		m.fulfil(c.value)
	}
	for m.pending.Len() > 0 && m.pending.Front().succeeded {
		m.fulfil(m.pending.PopFront().value)
	}
	return nil
}
