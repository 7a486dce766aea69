package await

import (
	"context"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// Result waits until r is done and returns nil, or returns why it stopped waiting. The caller goes on to read r's error.
func Result(ctx context.Context, op string, r *sched.Result) error {
	l := r.Loop()
	f, err := sched.Begin(l, op)
	switch {
	case err != nil || r.IsDone():
		return err
	case ctx == nil:
		return errs.NilContext(op)
	case f.Loop() != l:
		return awaitOffLoop(ctx, f, op, r)
	case f.Task().Result() == r:
		return errs.SelfAwait(op)
	case canRace(ctx, r):
		return awaitUnderForeign(ctx, f, op, r)
	}
	return f.Park(ctx, r.Waiters(), op)
}

// outsideWaiter waits for a result from off its loop.
type outsideWaiter struct {
	listener sched.Listener
	told     sched.Signal
	result   *sched.Result
	won      bool // The result came before the end of ctx.
}

// notify marks the error as read. The caller goes on to read it, but a loop that is closing would report it first.
func (w *outsideWaiter) notify(cancelledFirst bool) {
	w.won = !cancelledFirst
	if w.won {
		_ = w.result.Err()
	}
	w.told.Set()
}

func awaitOffLoop(ctx context.Context, f *sched.Fiber, op string, r *sched.Result) error {
	if err := checkSettleable(op, r); err != nil {
		return err
	}
	w := &outsideWaiter{result: r}
	w.told.Init(f)
	w.listener.Context, w.listener.Notify = ctx, w.notify
	listeners := r.Listen(&w.listener)
	_ = Signal(ctx, f, op, &w.told)
	listeners.Remove(&w.listener)
	if w.won {
		return nil
	}
	return ctx.Err()
}

// checkSettleable returns an error if only r's loop can settle r, and the caller is what holds that loop up.
func checkSettleable(op string, r *sched.Result) error {
	if r.Bare() || r.IsDone() {
		return nil
	}
	return CheckReachable(r.Loop(), op)
}

func awaitUnderForeign(ctx context.Context, f *sched.Fiber, op string, r *sched.Result) error {
	race := WatchCancelRace(ctx, r)
	defer race.Stop()
	err := f.Park(ctx, r.Waiters(), op)
	if err == nil && race.CancelledFirst() {
		return ctx.Err()
	}
	return err
}

// Sleep waits for d on the clock of the caller's loop, or else of ctx's, or returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	const op = "async.Sleep"
	if d <= 0 || ctx == nil || ctx.Err() != nil {
		return sched.Yield(ctx, op)
	}
	l := sched.Of(ctx)
	f, err := sched.Begin(l, op)
	switch {
	case err != nil:
		return err
	case f != nil:
		return f.Sleep(ctx, d, op)
	case l != nil && l.VirtualClock():
		return sleepByProxy(ctx, l, op, d)
	}
	return sleepOnGoroutine(ctx, l, op, d)
}

func sleepByProxy(ctx context.Context, l *sched.Loop, op string, d time.Duration) error {
	return ByProxy(ctx, l, nil, op, func(ctx context.Context, f *sched.Fiber) error {
		Pause(f)
		defer Resume(f)
		return f.Sleep(ctx, d, op)
	})
}

func sleepOnGoroutine(ctx context.Context, l *sched.Loop, op string, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closedChannel(l, nil):
		return errs.Join(ctx.Err(), errs.Closed(op))
	}
}

// Scope calls fn with ctx as the caller's innermost scope.
func Scope(ctx context.Context, op string, fn func(context.Context) error) error {
	switch {
	case ctx == nil:
		return errs.NilContext(op)
	case fn == nil:
		return errs.NilFunc(op)
	}
	innermost := sched.Of(ctx).Caller().EnterScope(ctx)
	defer innermost.Leave()
	return fn(ctx)
}

// Shield is Scope under a ctx that never ends. Closing spares the jobs that fn starts until fn has returned.
func Shield(ctx context.Context, op string, fn func(context.Context) error) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	return sched.Shielded(scope.WithoutCancel(ctx), sched.Of(ctx).Caller(), func(ctx context.Context) error { return Scope(ctx, op, fn) })
}
