package gather

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
)

// All runs each function as a task and returns their values. The first failure cancels the rest, and so does the end of
// ctx. All returns only when every function has: with every real error joined or, failing those, ctx's error if that
// cost a value.
func All[T any](ctx context.Context, fns ...func(context.Context) (T, error)) ([]T, error) {
	const op = "gather.All"
	if err := errs.CheckFuncs(op, fns); err != nil {
		return nil, err
	}
	c := collector[T]{values: make([]T, len(fns))}
	return c.result(await.WithGroup(ctx, op, func(_ context.Context, g *await.Group) error {
		for i, fn := range fns {
			g.Go(op, callsite.Address(fn), func(ctx context.Context) error {
				v, err := fn(ctx)
				return c.put(i, v, err)
			}, nil)
		}
		return nil
	}))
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
	c := collector[Out]{values: make([]Out, len(items))}
	next := 0
	work := func(ctx context.Context) error {
		for next < len(items) && ctx.Err() == nil {
			i := next
			next++
			if v, err := fn(ctx, items[i]); c.put(i, v, err) != nil {
				return err
			}
		}
		return nil
	}
	return c.result(await.WithGroup(ctx, op, func(_ context.Context, g *await.Group) error {
		for range min(limit, len(items)) {
			g.Go(op, callsite.Address(fn), work, nil)
		}
		return nil
	}))
}

type collector[T any] struct {
	values []T
	filled int
}

func (c *collector[T]) put(i int, v T, err error) error {
	if err == nil {
		c.values[i] = v
		c.filled++
	}
	return err
}

// result keeps a full set of values even if ctx ended as the last one came.
func (c *collector[T]) result(err error) ([]T, error) {
	switch missing := c.filled < len(c.values); {
	case err != nil && (missing || c.filled == 0):
		return nil, err
	case missing:
		return nil, context.Canceled // a simulated host's crash reaches tasks under a Shield, though not their ctx
	}
	return c.values, nil
}
