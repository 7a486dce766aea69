package netio

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// OnLoop runs fn as a task of l and returns its error: as the calling task if that is one, and otherwise as a guest that
// obeys the caller's innermost scope. f is what sched.Loop.Begin gave the caller.
func OnLoop(l *sched.Loop, f *sched.Fiber, op string, fn func(*sched.Fiber) error) error {
	ctx := f.Context()
	err := l.InTask(ctx, f, op, func(_ context.Context, f *sched.Fiber, g *sched.Guest) error {
		if !g.Commit() {
			return nil
		}
		return fn(f)
	})
	switch {
	case errors.Is(err, loopimpl.ErrClosed):
		return fmt.Errorf("%w: %w", net.ErrClosed, loopimpl.ErrClosed)
	case err != nil && err == ctx.Err(): //nolint:errorlint // Only the bare error has yet to be wrapped.
		return Interrupted(err)
	}
	return err
}

// Await is Begin and then OnLoop, for calls off the hot path.
func Await(l *sched.Loop, op string, fn func(*sched.Fiber) error) error {
	f, err := l.Begin(op)
	if err != nil {
		return err
	}
	return OnLoop(l, f, op, fn)
}
