package scope

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/turn"
)

// Deadline is a scope that expires, with all that it needs in one allocation. The loop's timer runs it as a callback.
type Deadline struct {
	Scope Scope
	env   env
	at    time.Duration             // from the tree's epoch
	when  atomic.Pointer[time.Time] // made on demand: the wall clock is a second reading that few callers need
}

// OpenDeadline is Open for a scope that expires at the given time from the epoch. A virtual deadline is hidden from
// Scope.Deadline, because others would compare it with time.Now.
func (t *Tree) OpenDeadline(ctx context.Context, at time.Duration) *Deadline {
	d := &Deadline{at: at}
	t.attach(&d.Scope, ctx, &placement{tied: true, deadline: d})
	return d
}

// SetTime makes Scope.Deadline return exactly when.
func (d *Deadline) SetTime(when time.Time) { d.when.Store(&when) }

// Run expires the scope. It must run on the loop.
func (d *Deadline) Run() { d.Scope.End(Expired).Run() }

func (d *Deadline) left() time.Duration {
	now := d.env.tree.clock.Elapsed()
	return max(d.at, now) - now
}

// timerDelay returns the delay of a runtime timer that expires d. In a bubble that would race with the loop's own timer,
// in an order that does not replay, so there it comes just after the latest that the loop's can.
func (d *Deadline) timerDelay() time.Duration {
	if d.env.tree.clock.Bubble {
		return turn.After(d.left(), turn.MaxLateness+1)
	}
	return d.left()
}

// passed reports whether d is due although its timer may not have run. On a clock that stands still during steps, only the timer
// expires d, so that it keeps its place among the timers of the same instant.
func (d *Deadline) passed(now *moment) bool {
	clock := d.env.tree.clock
	if !clock.MovesDuringSteps() {
		return false
	}
	if now.elapsed == 0 {
		now.elapsed = clock.Elapsed()
	}
	return d.at <= now.elapsed
}

// moment keeps one reading of the clock, so that scopes which end together agree on whether a deadline had passed.
type moment struct{ elapsed time.Duration }

func (d *Deadline) time() time.Time {
	if d.when.Load() == nil {
		now := time.Now()
		when := now.Add(-now.Sub(d.env.tree.clock.Epoch)).Add(d.at)
		d.when.CompareAndSwap(nil, &when)
	}
	return *d.when.Load()
}

// Deadline implements context.Context.
func (s *Scope) Deadline() (deadline time.Time, ok bool) {
	deadline, ok = s.env.values.Deadline()
	if d := s.env.deadline; d != nil && !s.env.tree.clock.Virtual && (!ok || d.time().Before(deadline)) {
		return d.time(), true
	}
	return deadline, ok
}

// Expiry returns the time from the epoch at which s expires, or would if nothing ended it first. That is turn.Never if there
// is no deadline above it. Unlike Deadline, it shows a virtual one.
func (s *Scope) Expiry() time.Duration {
	at, clock := turn.Never, s.env.tree.clock
	if d := s.env.deadline; d != nil {
		at = d.at
	}
	if foreign, ok := s.env.values.Deadline(); ok && !clock.Virtual {
		at = min(at, clock.Offset(foreign))
	}
	return at
}

// At returns the time from the epoch at which d expires.
func (d *Deadline) At() time.Duration { return d.at }
