package sched

import (
	"context"

	"github.com/aio/aio/internal/pool"
)

// Block waits for something that the caller's loop knows nothing of, such as a channel. wait blocks until that has
// happened and returns true, or until cancel is closed and returns false. A plain goroutine, whose f is nil, calls wait
// itself; a task is suspended while another goroutine does.
//
// Block returns nil exactly when wait returned true, so nothing is lost to a cancellation that comes at the same time.
func (f *Fiber) Block(ctx context.Context, op string, wait func(cancel <-chan struct{}) bool) error {
	var ok bool
	if f == nil {
		defer pool.Lend()()
		ok = wait(ctx.Done())
	} else {
		ok = f.blockAside(ctx, op, wait)
	}
	if !ok {
		return ctx.Err()
	}
	return nil
}

func (f *Fiber) blockAside(ctx context.Context, op string, wait func(cancel <-chan struct{}) bool) (ok bool) {
	l, cancel := f.loop, ctx.Done()
	var (
		woken    WaitList // not f.private: a late wake-up must not end the task's next wait
		panicked any
		started  = make(chan struct{})
		finished = make(chan struct{})
	)
	go func() {
		defer func() {
			panicked = recover() // a send on a closed channel is the task's panic, not the process's
			close(finished)
			l.visit(&woken)
		}()
		close(started)
		ok = wait(cancel)
	}()
	<-started // otherwise what the next steps do would all be there before wait looks, and select would toss a coin
	l.census.outside++
	_ = f.Park(ctx, &woken, op)
	l.census.outside--
	<-finished // at once: either wait has returned, or cancel is closed
	if panicked != nil {
		panic(panicked)
	}
	return ok
}

// await is Block until done is closed.
func (f *Fiber) await(ctx context.Context, op string, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	default:
	}
	return f.Block(ctx, op, func(cancel <-chan struct{}) bool {
		select {
		case <-done:
			return true
		case <-cancel:
			return false
		}
	})
}
