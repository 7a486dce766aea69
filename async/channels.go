package async

import (
	"context"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Recv is v, ok := <-ch for a task: it suspends the task instead of blocking the loop. If ctx ends first, Recv returns
// ctx's error and has taken nothing.
func Recv[T any](ctx context.Context, ch <-chan T) (v T, ok bool, err error) {
	err = exchange(ctx, "async.Recv", func() bool {
		select {
		case v, ok = <-ch:
			return true
		default:
			return false
		}
	}, func(cancel, closed <-chan struct{}) bool {
		select {
		case v, ok = <-ch:
			return true
		case <-cancel:
		case <-closed:
		}
		return false
	})
	return v, ok, err
}

// Send is ch <- v for a task: it suspends the task instead of blocking the loop. If ctx ends first, Send returns ctx's
// error and has sent nothing. Like the statement, it panics if ch is closed.
func Send[T any](ctx context.Context, ch chan<- T, v T) error {
	return exchange(ctx, "async.Send", func() bool {
		select {
		case ch <- v:
			return true
		default:
			return false
		}
	}, func(cancel, closed <-chan struct{}) bool {
		select {
		case ch <- v:
			return true
		case <-cancel:
		case <-closed:
		}
		return false
	})
}

// exchange does a channel operation: at once through try if it can, and otherwise through wait.
func exchange(ctx context.Context, op string, try func() bool, wait func(cancel, closed <-chan struct{}) bool) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	l := sched.Of(ctx)
	f, err := l.Begin(op)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || try() {
		return err
	}
	happened := false
	err = await.Block(ctx, f, op, func(cancel <-chan struct{}) bool {
		happened = wait(cancel, await.Closed(l, f))
		return happened
	})
	if !happened && err == nil {
		return errs.Closed(op)
	}
	return err
}
