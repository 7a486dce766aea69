package sched

import (
	"context"
	"errors"
	"time"

	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

func (l *Loop) setUpClock() {
	impl := l.cfg.Impl
	core, _ := impl.Capability(turn.DirectKey{Loop: impl}).(*turn.Core)
	if core != nil {
		l.core, l.clock = core, &core.Clock
		return
	}
	if shared, ok := impl.Capability(turn.ClockKey{}).(*turn.Clock); ok {
		l.clock = shared
		return
	}
	before, now, after := time.Now(), impl.Now(), time.Now()
	isReal := l.hooks == nil && !now.Before(before) && !now.After(after)
	l.clock = &turn.Clock{Epoch: now, Virtual: !isReal}
}

// Now returns the time on l's clock. Any goroutine may call it.
func (l *Loop) Now() time.Time { return l.cfg.Impl.Now() }

// VirtualClock reports whether l's clock is another than that of package time. Any goroutine may call it.
func (l *Loop) VirtualClock() bool { return l.clock.Virtual }

// Elapsed returns the time since l's epoch, which is how deadlines are kept. Any goroutine may call it.
func (l *Loop) Elapsed() time.Duration {
	if l.core != nil {
		return l.clock.Elapsed()
	}
	return l.Now().Sub(l.clock.Epoch)
}

// Offset converts t to a time since l's epoch. Any goroutine may call it.
func (l *Loop) Offset(t time.Time) time.Duration { return l.clock.Offset(t) }

// After returns the deadline that lies d from now. Any goroutine may call it.
func (l *Loop) After(d time.Duration) time.Duration { return turn.After(l.Elapsed(), d) }

// ErrRealDeadline is the error of CheckDeadline.
var ErrRealDeadline = errors.New("the deadline comes from time.Now, but the loop is on virtual time; take it from async.Now")

// DeadlineChecker is supplied by a loop whose clock is not the real one.
type DeadlineChecker interface {
	// CheckDeadline returns ErrRealDeadline if t comes from the real clock. Any goroutine may call it.
	CheckDeadline(t time.Time) error
}

// CheckDeadline refuses a time from the real clock in a simulation, where it would lie decades ahead. l may be nil.
func (l *Loop) CheckDeadline(t time.Time) error {
	if checker, ok := Supplied[DeadlineChecker](l); ok {
		return checker.CheckDeadline(t)
	}
	return nil
}

// StartTimer runs cb at the given time since the epoch.
func (l *Loop) StartTimer(at time.Duration, cb loopimpl.Callback) loopimpl.Timer {
	if f := l.current.Load(); f != nil {
		f.armTimeout() // That timer is the older one, which counts if the deadlines are equal.
	}
	if l.core == nil {
		return l.cfg.Impl.CallAt(l.clock.Epoch.Add(at), cb)
	}
	ref, seq := l.core.CallAt(at, cb)
	return loopimpl.Timer{Ref: ref, Seq: seq}
}

// StopTimer cancels a timer, if t names one that has not run.
func (l *Loop) StopTimer(t loopimpl.Timer) {
	if l.core != nil {
		ref, _ := t.Ref.(*turn.Timer)
		l.core.Cancel(ref, t.Seq)
	} else if t != (loopimpl.Timer{}) {
		l.cfg.Impl.Cancel(t)
	}
}

// StartTimerFromOutside is StartTimer for any goroutine, which may call stop too. On a closed loop it starts nothing.
func (l *Loop) StartTimerFromOutside(at time.Duration, cb loopimpl.Callback) (stop func()) {
	var timer loopimpl.Timer
	l.SendBefore(PhaseClosed, turn.Func(func() { timer = l.StartTimer(at, cb) }))
	return func() { l.Send(turn.Func(func() { l.StopTimer(timer) })) }
}

// Sleep suspends f's task for d, or returns ctx's error if that ends first.
func (f *Fiber) Sleep(ctx context.Context, d time.Duration, op string) error {
	timer := f.loop.StartTimer(f.loop.After(d), &f.sleep)
	err := f.Park(ctx, &f.sleep, op)
	if err != nil {
		f.loop.StopTimer(timer)
	}
	return err
}

// SleepsOn reports whether callback is that of a timer which Sleep has started for f.
func (f *Fiber) SleepsOn(callback any) bool { return callback == any(&f.sleep) }
