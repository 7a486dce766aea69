package sched

import (
	"context"
	"runtime"
	"time"

	"github.com/aio/aio/internal/coro"
)

// Yield sends the calling task to the back of the ready deque, and then returns ctx's error.
func Yield(ctx context.Context, op string) error {
	f, err := Of(ctx).Begin(op)
	switch {
	case err != nil:
		return err
	case ctx == nil:
		return NilContext(op)
	case f == nil:
		runtime.Gosched()
	default:
		f.loop.soon((*resumption)(f))
		coro.Jump(f.beforeSwitch(op)) // suspend, without its frame
		f.afterSwitch()
	}
	return ctx.Err()
}

// Sleep waits for d on the clock of the caller's loop, or returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	const op = "async.Sleep"
	if d <= 0 || ctx == nil || ctx.Err() != nil {
		return Yield(ctx, op)
	}
	l := Of(ctx)
	f, err := l.Begin(op)
	if err != nil {
		return err
	}
	if f == nil {
		return l.sleepOutside(ctx, op, d)
	}
	timer := f.loop.StartTimer(f.loop.after(d), (*alarm)(f))
	if err = f.Park(ctx, &f.private, op); err != nil {
		f.loop.StopTimer(timer)
	}
	return err
}

// alarm is a sleeping Fiber's timer.
type alarm Fiber

func (a *alarm) Run() { a.private.WakeAll() }

func (l *Loop) sleepOutside(ctx context.Context, op string, d time.Duration) error {
	if l != nil && !l.realClock {
		return l.Delegate(ctx, nil, op, func(f *Fiber, _ *Guest) error { return Sleep(f.ctx, d) })
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.Closing(nil):
		return Join(ctx.Err(), Closed(op))
	}
}
