package gather

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// All runs each function as a task and returns their values. The first failure cancels the rest, and so does the end of
// ctx. All returns only when every function has: with every real error joined or, failing those, ctx's error if that
// cost a value.
func All[T any](ctx context.Context, fns ...func(context.Context) (T, error)) ([]T, error) {
	calls := make([]call[T], len(fns))
	for i, fn := range fns {
		calls[i].fn = fn
	}
	if err := runAll(ctx, "gather.All", len(calls), func(i int) member { return &calls[i] }); err != nil {
		return nil, err
	}
	values := make([]T, len(calls))
	for i := range calls {
		values[i] = calls[i].value
	}
	return values, nil
}

// All2 is [All] for two functions whose values have different types. A failure or the end of ctx cancels them, and it
// still waits for both. With an error, the values are zero.
func All2[A, B any](ctx context.Context, a func(context.Context) (A, error), b func(context.Context) (B, error)) (A, B, error) {
	ca, cb := &call[A]{fn: a}, &call[B]{fn: b}
	err := runMixed(ctx, "gather.All2", ca, cb)
	return ca.valueUnless(err), cb.valueUnless(err), err
}

// All3 is [All2] for three functions.
func All3[A, B, C any](ctx context.Context,
	a func(context.Context) (A, error), b func(context.Context) (B, error), c func(context.Context) (C, error),
) (A, B, C, error) {
	ca, cb, cc := &call[A]{fn: a}, &call[B]{fn: b}, &call[C]{fn: c}
	err := runMixed(ctx, "gather.All3", ca, cb, cc)
	return ca.valueUnless(err), cb.valueUnless(err), cc.valueUnless(err), err
}

// All4 is [All2] for four functions.
func All4[A, B, C, D any](ctx context.Context,
	a func(context.Context) (A, error), b func(context.Context) (B, error),
	c func(context.Context) (C, error), d func(context.Context) (D, error),
) (A, B, C, D, error) {
	ca, cb, cc, cd := &call[A]{fn: a}, &call[B]{fn: b}, &call[C]{fn: c}, &call[D]{fn: d}
	err := runMixed(ctx, "gather.All4", ca, cb, cc, cd)
	return ca.valueUnless(err), cb.valueUnless(err), cc.valueUnless(err), cd.valueUnless(err), err
}

// Map calls fn on each item, in at most limit tasks, and returns the values in the order of the items. The first failure
// cancels the calls under way, and so does the end of ctx; no item starts after that. Map returns only when every call
// has: with every real error joined or, failing those, ctx's error if that cost a value.
func Map[In, Out any](ctx context.Context, limit int, items []In, fn func(context.Context, In) (Out, error)) ([]Out, error) {
	const op = "gather.Map"
	if limit < 1 {
		return nil, fmt.Errorf("%s: the limit is %d; pass 1 or more", op, limit)
	}
	if fn == nil {
		return nil, errs.NilFunc(op)
	}
	values := make([]Out, len(items))
	next, filled := 0, 0
	work := func(ctx context.Context) (err error) {
		for next < len(items) && ctx.Err() == nil {
			i := next
			next++
			if values[i], err = fn(ctx, items[i]); err != nil {
				return err
			}
			filled++
		}
		return nil
	}
	err := await.WithGroup(ctx, op, func(_ context.Context, g *await.Group) error {
		for range min(limit, len(items)) {
			g.Go(op, callsite.Address(fn), work)
		}
		return nil
	})
	if err := outcome(err, filled, len(items)); err != nil {
		return nil, err
	}
	return values, nil
}

// member is a call, whatever the type of its value.
type member interface {
	sched.Body
	origin() uintptr
	state() *callState
}

// call is a function that runs as a task. Having the task inside it saves two allocations.
type call[T any] struct {
	callState
	fn    func(context.Context) (T, error)
	value T
}

type callState struct {
	task      await.Member
	succeeded bool
}

func (s *callState) state() *callState { return s }

func (c *call[T]) origin() uintptr { return callsite.Address(c.fn) }

// Call implements sched.Body.
func (c *call[T]) Call(ctx context.Context) (err error) {
	c.value, err = c.fn(ctx)
	c.succeeded = err == nil
	return err
}

func (c *call[T]) valueUnless(err error) (v T) {
	if err == nil {
		v = c.value
	}
	return v
}

func runMixed(ctx context.Context, op string, members ...member) error {
	return runAll(ctx, op, len(members), func(i int) member { return members[i] })
}

// runAll runs n calls in a group, and returns nil if each has its value.
func runAll(ctx context.Context, op string, n int, at func(int) member) error {
	for i := range n {
		if at(i).origin() == 0 {
			return errs.NilFuncAt(op, i)
		}
	}
	err := await.WithGroup(ctx, op, func(_ context.Context, g *await.Group) error {
		for i := range n {
			m := at(i)
			g.Start(&m.state().task, &sched.Spec{Op: op, Body: m, Origin: m.origin()}, nil)
		}
		return nil
	})
	filled := 0
	for i := range n {
		if at(i).state().succeeded {
			filled++
		}
	}
	return outcome(err, filled, n)
}

// outcome returns the error of a group that has filled some of n values. A full set is kept even if ctx ended as the last
// value came.
func outcome(groupErr error, filled, n int) error {
	switch {
	case groupErr != nil && (filled < n || n == 0):
		return groupErr
	case filled < n:
		return context.Canceled // A simulated host's crash reaches tasks under a Shield, though not their ctx.
	}
	return nil
}
