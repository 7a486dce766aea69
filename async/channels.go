package async

import (
	"context"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// Recv is v, ok := <-ch for a task: it suspends the task instead of blocking the loop. If ctx ends first, Recv returns
// ctx's error and has taken nothing.
//
// A Recv that has to wait uses a goroutine. So tasks that wait on one channel are served in no fixed order, and a simulation
// replays them only under asynctest.Goroutines. Between tasks, prefer a queue.
func Recv[T any](ctx context.Context, ch <-chan T) (v T, ok bool, err error) {
	const op = "async.Recv"
	f, err := sched.BeginLive(ctx, sched.Of(ctx), op)
	if err != nil {
		return v, false, err
	}
	select {
	case v, ok = <-ch:
		return v, ok, nil
	default:
	}
	var got struct { // These are apart from the results, so that only a call which waits allocates.
		v  T
		ok bool
	}
	err = await.Exchange(ctx, f, op, func(cancel, closed <-chan struct{}) bool {
		select {
		case got.v, got.ok = <-ch:
			return true
		case <-cancel:
		case <-closed:
		}
		return false
	})
	return got.v, got.ok, err
}

// Send is ch <- v for a task: it suspends the task instead of blocking the loop. If ctx ends first, Send returns ctx's
// error and has sent nothing. Like the statement, it panics if ch is closed.
func Send[T any](ctx context.Context, ch chan<- T, v T) error {
	const op = "async.Send"
	f, err := sched.BeginLive(ctx, sched.Of(ctx), op)
	if err != nil {
		return err
	}
	select {
	case ch <- v:
		return nil
	default:
	}
	return await.Exchange(ctx, f, op, func(cancel, closed <-chan struct{}) bool {
		select {
		case ch <- v:
			return true
		case <-cancel:
		case <-closed:
		}
		return false
	})
}
