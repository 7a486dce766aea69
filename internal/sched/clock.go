package sched

import (
	"errors"
	"time"

	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

func (l *Loop) setUpClock() {
	if core, _ := l.impl.Capability(turn.Key{}).(*turn.Core); core != nil && core.Owner == any(l.impl) {
		l.direct, l.clock, l.realClock = core, &core.Clock, !core.Clock.Virtual
	} else {
		before, now, after := time.Now(), l.impl.Now(), time.Now()
		l.realClock = l.sim == nil && !now.Before(before) && !now.After(after)
		l.clock = &turn.Clock{Epoch: now, Virtual: !l.realClock}
	}
	// A synctest bubble's clock has no monotonic reading, and the collector's goroutine may not touch its channels.
	l.books.useCollector = l.sim == nil && turn.Monotonic(time.Now())
}

// Now returns the time on l's clock. Any goroutine may call it.
func (l *Loop) Now() time.Time { return l.impl.Now() }

// Elapsed returns the time since l's epoch, which is how deadlines are kept. Any goroutine may call it.
func (l *Loop) Elapsed() time.Duration {
	if l.direct != nil {
		return l.clock.Elapsed()
	}
	return l.impl.Now().Sub(l.clock.Epoch)
}

// Offset converts t to a time since l's epoch.
func (l *Loop) Offset(t time.Time) time.Duration { return l.clock.Offset(t) }

// ErrRealDeadline is the error of CheckDeadline.
var ErrRealDeadline = errors.New("the deadline comes from time.Now, but the loop is on virtual time; take it from async.Now")

// CheckDeadline refuses a time from the real clock in a simulation, where it would lie decades ahead. l may be nil.
func (l *Loop) CheckDeadline(t time.Time) error {
	if l != nil && l.sim != nil && turn.Monotonic(t) {
		return ErrRealDeadline
	}
	return nil
}

// after returns the deadline that lies d from now.
func (l *Loop) after(d time.Duration) time.Duration { return turn.After(l.Elapsed(), d) }

// StartTimer runs cb at the given time since the epoch. The caller holds l, and cb runs no code of the user's.
func (l *Loop) StartTimer(at time.Duration, cb loopimpl.Callback) loopimpl.Timer {
	if f := l.current.Load(); f != nil {
		f.armTimeout() // it is older, which counts if the deadlines are equal
	}
	if l.direct == nil {
		return l.impl.CallAt(l.clock.Epoch.Add(at), cb)
	}
	ref, seq := l.direct.CallAt(at, cb)
	return loopimpl.Timer{Ref: ref, Seq: seq}
}

// StopTimer cancels a timer, if t names one that has not run. The caller holds l.
func (l *Loop) StopTimer(t loopimpl.Timer) {
	if l.direct != nil {
		ref, _ := t.Ref.(*turn.Timer)
		l.direct.Cancel(ref, t.Seq)
	} else if t != (loopimpl.Timer{}) {
		l.impl.Cancel(t)
	}
}
