package queue

import (
	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
)

const opGetCase, opPutCase = "queue.Queue.GetCase", "queue.Queue.PutCase"

// GetCase is Get as a case of async.Select. Once q is closed and drained, the case is always ready, and ok is false. Any
// goroutine may use it.
func (q *Queue[T]) GetCase(fn func(v T, ok bool) error) async.Case {
	if q == nil {
		return opaque.Value[async.Case](selects.Unbound(opGetCase))
	}
	c := &getCase[T]{queue: q, fn: fn}
	return opaque.Value[async.Case](c.source.OfResource(opGetCase, q.loop, &q.getters.line, c, fn))
}

// PutCase is Put as a case of async.Select. Once q is closed, the case is always ready, and makes Select return ErrClosed
// without calling fn. Any goroutine may use it.
func (q *Queue[T]) PutCase(v T, fn func() error) async.Case {
	if q == nil {
		return opaque.Value[async.Case](selects.Unbound(opPutCase))
	}
	c := &putCase[T]{queue: q, value: v, fn: fn}
	return opaque.Value[async.Case](c.source.OfResource(opPutCase, q.loop, &q.putters.line, c, fn))
}

// getCase implements selects.Resource.
type getCase[T any] struct {
	source selects.Source
	queue  *Queue[T]
	fn     func(T, bool) error
}

func (c *getCase[T]) Ready() bool { return !c.queue.blocks(&c.queue.getters) }

func (c *getCase[T]) Do() error {
	v, err := c.queue.take(true)
	return c.fn(v, err == nil)
}

func (c *getCase[T]) Commit() func() error {
	v, err := c.queue.take(true)
	return func() error { return c.fn(v, err == nil) }
}

// putCase implements selects.Resource.
type putCase[T any] struct {
	source selects.Source
	queue  *Queue[T]
	value  T
	fn     func() error
}

func (c *putCase[T]) Ready() bool { return !c.queue.blocks(&c.queue.putters) }

func (c *putCase[T]) Do() error {
	if err := c.queue.add(c.value, true); err != nil {
		return err
	}
	return c.fn()
}

func (c *putCase[T]) Commit() func() error {
	if c.queue.outlivedTasks() {
		return func() error { return errs.Closed(opPutCase) }
	}
	if err := c.queue.add(c.value, true); err != nil {
		return func() error { return err }
	}
	return c.fn
}
