// Package timeout runs a function under a deadline on the loop's clock.
//
// [Timeout] takes a duration, [At] takes a time, and [Do] is for a function that has no value.
//
// # What the function sees
//
// The function runs in the caller. Its ctx ends with context.DeadlineExceeded when the time is up. It also ends when the
// caller's ctx does, or when the function returns, which cancels the tasks that it started on that ctx. The call returns only
// when the function has, with what the function returned: a result that comes late is still a result.
//
// On a real clock, the ctx expires on time even while the function holds the loop, so a long computation can poll ctx.Err.
//
// # Why not context.WithTimeout
//
// Awaiting calls obey a ctx from context.WithTimeout too. But a deadline of this package follows the virtual time of a
// simulation, and calls that take no ctx, such as Conn.Read, also obey it.
package timeout

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Timeout calls fn with a ctx that ends after d, or when ctx does, and returns what fn returns.
// Timeout(ctx, d, t.Await) stops waiting for t, and leaves it running.
func Timeout[T any](ctx context.Context, d time.Duration, fn func(context.Context) (T, error)) (T, error) {
	var none T
	if ctx == nil || fn == nil {
		return none, refusal(ctx, "timeout.Timeout")
	}
	var limit sched.TimeoutScope
	ctx = limit.EnterAfter(ctx, d)
	defer limit.Leave()
	return fn(ctx)
}

// At calls fn with a ctx that ends at t, or when ctx does, and returns what fn returns. Take t from async.Now: a
// simulated loop refuses one from time.Now.
func At[T any](ctx context.Context, t time.Time, fn func(context.Context) (T, error)) (T, error) {
	var none T
	if ctx == nil || fn == nil {
		return none, refusal(ctx, "timeout.At")
	}
	if err := sched.Of(ctx).CheckDeadline(t); err != nil {
		return none, fmt.Errorf("timeout.At: %w", err)
	}
	var limit sched.TimeoutScope
	ctx = limit.EnterAt(ctx, t)
	defer limit.Leave()
	return fn(ctx)
}

// Do calls fn with a ctx that ends after d, or when ctx does, and returns fn's error.
func Do(ctx context.Context, d time.Duration, fn func(context.Context) error) error {
	if ctx == nil || fn == nil {
		return refusal(ctx, "timeout.Do")
	}
	return sched.Timeout(ctx, d, fn)
}

func refusal(ctx context.Context, op string) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	return errs.NilFunc(op)
}
