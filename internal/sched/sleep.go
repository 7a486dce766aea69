package sched

import (
	"context"
	"runtime"
	"time"

	"github.com/aio/aio/internal/coro"
	"github.com/aio/aio/internal/scope"
)

// Yield sends the calling task to the back of the ready deque, and then returns ctx's error.
func Yield(ctx context.Context, op string) error {
	s, ours := ctx.(*scope.Scope)
	var l *Loop
	if ours {
		l = loopOf(s.Tree())
	} else if l = Of(ctx); ctx == nil {
		return NilContext(op)
	}
	f, err := l.Begin(op)
	if err != nil {
		return err
	} else if f == nil {
		runtime.Gosched()
		return ctx.Err()
	}
	coro.Jump(f.beforeYield(op)) // suspend, without its frame
	f.afterSwitch()
	if ours && s.Quiet() {
		return nil
	}
	return ctx.Err()
}

// beforeYield is soon and then beforeSwitch. The usual case, another task that is next, takes no further call.
func (f *Fiber) beforeYield(op string) (next func() (struct{}, bool), yield func(struct{}) bool) {
	if core := f.loop.direct; core != nil && f.quiet {
		if step, ok := core.Peek().(*resumption); ok {
			f.op, f.streak = op, 0
			core.Rotate((*resumption)(f))
			return f.co.Aim(&step.co)
		}
	}
	f.loop.soon((*resumption)(f))
	return f.beforeSwitch(op)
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
