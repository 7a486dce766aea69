package lock

import (
	"context"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/sched"
)

// Event is a flag that tasks can wait for.
type Event struct {
	loop    *sched.Loop
	set     bool
	waiters sched.WaitList
}

// NewEvent returns an event that is not set.
func NewEvent(ctx context.Context) *Event { return &Event{loop: sched.Of(ctx)} }

// Wait suspends the task until e is set. If ctx ends first, it returns ctx's error. If e is set, it returns nil even
// under an ended ctx.
func (e *Event) Wait(ctx context.Context) error {
	const op = "lock.Event.Wait"
	f, err := e.loop.BeginOn(op)
	if err != nil || e.set {
		return err
	}
	return f.Park(ctx, &e.waiters, op)
}

// WaitCase is Wait as a case of async.Select, which only a task of e's loop may use. Unlike Wait, it does not happen under
// an ended ctx.
func (e *Event) WaitCase(fn func() error) async.Case {
	const op = "lock.Event.WaitCase"
	if e == nil {
		return opaque.Value[async.Case](selects.Unbound(op))
	}
	return opaque.Value[async.Case](selects.Event(op, e.loop, &e.waiters, e.IsSet, fn))
}

// Set sets e and wakes its waiters, whose Wait returns nil even if e is cleared before they run.
func (e *Event) Set() {
	e.loop.MustBeOn("lock.Event.Set")
	e.set = true
	e.waiters.WakeAll()
}

// Clear makes later calls of Wait wait for the next Set.
func (e *Event) Clear() {
	e.loop.MustBeOn("lock.Event.Clear")
	e.set = false
}

// IsSet reports whether e is set.
func (e *Event) IsSet() bool {
	e.loop.MustBeOn("lock.Event.IsSet")
	return e.set
}
