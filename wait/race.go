package wait

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Race runs each function as a task and returns the result of the first to finish, be that a value or an error. It
// cancels the others, and returns only when they have. A loser's value is dropped, and its real error goes to the error
// handler. If ctx ends first, Race cancels them all, and returns ctx's error unless one still comes up with a result.
func Race[T any](ctx context.Context, fns ...func(context.Context) (T, error)) (v T, err error) {
	won := false
	groupErr := compete(ctx, "wait.Race", fns, func(g *await.Group, value T, r *sched.Result) bool {
		if won {
			r.ReportUnread()
		} else {
			v, err, won = value, g.Take(r), true
		}
		return true
	})
	if !won {
		err = cmp.Or(groupErr, context.Canceled)
	}
	return v, err
}

// FirstSuccess runs each function as a task and returns the first value that comes without an error. It cancels the
// others, returns only when they have, and drops their failures. If none succeeds, it returns the failures, joined. If
// ctx ends first, it cancels them all, and returns ctx's error unless it has a value or a failure.
func FirstSuccess[T any](ctx context.Context, fns ...func(context.Context) (T, error)) (v T, err error) {
	won := false
	var failures []error
	groupErr := compete(ctx, "wait.FirstSuccess", fns, func(g *await.Group, value T, r *sched.Result) bool {
		if err := g.Take(r); err != nil {
			failures = append(failures, err)
		} else if !won {
			v, won = value, true
		}
		return won
	})
	switch {
	case won:
		return v, nil
	case len(failures) > 0:
		return v, errs.Join(failures...)
	}
	return v, cmp.Or(groupErr, context.Canceled)
}

// compete runs fns in a group. It shows judge each one that finishes without being cancelled, and cancels the rest when
// judge says that the contest is over.
func compete[T any](ctx context.Context, op string, fns []func(context.Context) (T, error),
	judge func(*await.Group, T, *sched.Result) bool,
) error {
	if len(fns) == 0 {
		return fmt.Errorf("%s: there is no function to win; pass at least one", op)
	}
	if err := errs.CheckFuncs(op, fns); err != nil {
		return err
	}
	return await.WithGroup(ctx, op, func(_ context.Context, g *await.Group) error {
		for _, fn := range fns {
			var value T
			run := func(ctx context.Context) (err error) {
				value, err = fn(ctx)
				return err
			}
			g.Go(op, callsite.Address(fn), run, func(r *sched.Result) {
				if !r.Cancelled() && judge(g, value, r) {
					g.Cancel()
				}
			})
		}
		return nil
	})
}
