package async

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
)

// Start runs a new loop in the background until its Close. That is how an ordinary program embeds a loop, and how a program
// uses a further core. Give the loop work with [Call], or with [Go] on a ctx from [Loop.Bind]. Stop does nothing to it.
//
// If ctx names a loop, the new one closes when that one does, after that one's tasks have ended, and in a simulation also when
// ctx's host crashes. Called in a simulated task, Start makes a loop that is part of the simulation, whatever ctx is.
//
// Start fails under a ctx that has ended. A later end of ctx does nothing to the loop. Any goroutine may call Start.
func Start(ctx context.Context, opts ...Option) (*Loop, error) {
	const op = "async.Start"
	cfg, err := runner.Configure(opts)
	switch {
	case err != nil:
		return nil, err
	case ctx == nil:
		return nil, errs.NilContext(op)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	l, err := runner.Start(ctx, op, cfg)
	return opaque.Wrap[Loop](l), err
}

// Call runs fn as a task of l, and returns what fn returns. Any goroutine or task may call it, also one of l's own. fn's ctx has
// the values of ctx, and ends when ctx does or l closes.
//
// Call is never half done. If ctx ends before fn has begun, fn never runs and Call returns ctx's error, even while l is held up.
// Once fn has begun, Call waits for it whatever happens. If l closes before fn has begun, the error is [ErrClosed].
//
// A task that fn starts on its ctx outlives the call. If the caller is a task of another loop, it is cancelled when that returns,
// so start one that must go on with context.WithoutCancel.
//
// A panic in fn comes back as a [*PanicError], and goes to l's error handler as well.
func Call[T any](ctx context.Context, l *Loop, fn func(context.Context) (T, error)) (T, error) {
	const op = "async.Call"
	if l == nil {
		var zero T
		return zero, fmt.Errorf("%s: the loop is nil; pass one from async.Start", op)
	}
	return await.Task(ctx, op, l.core(), fn, callsite.Address(fn))
}
