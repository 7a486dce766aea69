package hooks

import (
	"fmt"
	"maps"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
)

// This file catches deadlines from the real clock, which a virtual one cannot follow. In a bubble there is only one clock.

// nearRealTime is how close to the real time a deadline is taken to come from it, unless it is as close to the virtual
// time. A time.Time keeps no mark of its clock once it has been through UTC, Truncate or an encoding.
const nearRealTime = 30 * 24 * time.Hour

// realDeadlines is what a loop on virtual time knows of the deadlines of standard contexts.
type realDeadlines struct {
	refused atomic.Pointer[callsite.Site] // of the last call that CheckDeadline has refused

	expiries map[realDeadline]time.Duration // when each would have passed on the loop's clock
	pruneAt  int                            // the size of expiries at which to drop those that really have passed

	waits    map[*sched.Task]realWait
	earliest time.Duration // No wait expires before this.
}

// realDeadline identifies a context.WithTimeout, with the contexts that are derived from it.
type realDeadline struct {
	at   time.Time
	done <-chan struct{} // nil unless the clock is too coarse to tell two deadlines apart
}

// realWait is a task's wait under a realDeadline.
type realWait struct {
	expiry time.Duration
	site   *callsite.Site
}

// CheckDeadline implements sched.DeadlineChecker. Any goroutine may call it.
func (h *Hooks) CheckDeadline(t time.Time) error {
	if !h.loop.VirtualClock() {
		return nil
	}
	looksReal := time.Until(t).Abs() <= nearRealTime && t.Sub(h.loop.Now()).Abs() > nearRealTime
	if !turn.Monotonic(t) && !looksReal {
		return nil
	}
	h.deadlines.refused.Store(callsite.Here())
	return sched.ErrRealDeadline
}

// explainRefusal returns why, with the refused deadline that may be the cause of a deadlock.
func (d *realDeadlines) explainRefusal(why string) string {
	site := d.refused.Load()
	if site == nil {
		return why
	}
	return fmt.Sprintf("%s. A deadline was refused%s: %v", why, site.At(), sched.ErrRealDeadline)
}

// exemptDeadline lets tasks wait for any virtual time under the deadline of t, which has started before the run. That
// deadline limits the real time of the run, as a test's does.
func (h *Hooks) exemptDeadline(t *sched.Task) {
	if deadline, ok := h.realDeadlineOf(t.Scope()); ok {
		h.deadlines.setExpiry(deadline, turn.Never)
	}
}

func (h *Hooks) realDeadlineOf(s *scope.Scope) (deadline realDeadline, ok bool) {
	if s == nil || !h.loop.VirtualClock() || !scope.EndsUnseen(s) {
		return deadline, false
	}
	deadline.at, ok = s.Deadline()
	if runtime.GOOS == "windows" {
		deadline.done = s.ForeignDone()
	}
	return deadline, ok
}

// noteWait is called as t is suspended. The virtual time of a deadline counts from the first wait under it.
func (h *Hooks) noteWait(t *sched.Task) {
	deadline, ok := h.realDeadlineOf(t.Fiber().WaitScope())
	if !ok || t.Kind() == sched.Proxy {
		return
	}
	d := &h.deadlines
	expiry, known := d.expiries[deadline]
	if !known {
		expiry = h.loop.After(roundUp(time.Until(deadline.at)))
		d.setExpiry(deadline, expiry)
	}
	if expiry == turn.Never {
		return
	}
	if d.waits == nil {
		d.waits = map[*sched.Task]realWait{}
	}
	d.waits[t], d.earliest = realWait{expiry, callsite.Here()}, min(d.earliest, expiry)
}

// roundUp rounds to two digits of seconds. That gives back the timeout that the program asked for, whatever real time has passed
// since, so the run replays.
func roundUp(d time.Duration) time.Duration {
	unit := time.Millisecond
	for d/unit >= 100 {
		unit *= 10
	}
	return turn.After(d.Truncate(unit), unit)
}

func (d *realDeadlines) setExpiry(deadline realDeadline, expiry time.Duration) {
	if d.expiries == nil {
		d.expiries = map[realDeadline]time.Duration{}
	}
	if len(d.expiries) >= d.pruneAt {
		now := time.Now()
		maps.DeleteFunc(d.expiries, func(old realDeadline, _ time.Duration) bool { return old.at.Before(now) })
		d.pruneAt = 2*len(d.expiries) + 64
	}
	d.expiries[deadline] = expiry
}

// check returns an error if virtual time has used a deadline up while a task waited under it.
func (d *realDeadlines) check(now time.Duration) error {
	if now <= d.earliest {
		return nil
	}
	var first *sched.Task
	d.earliest = turn.Never
	for t, w := range d.waits {
		d.earliest = min(d.earliest, w.expiry)
		if w.expiry < now && (first == nil || t.Label() < first.Label()) {
			first = t
		}
	}
	if first == nil {
		return nil
	}
	site := d.waits[first].site
	clear(d.waits)
	return fmt.Errorf("task %s waits%s under a context.WithTimeout or WithDeadline that virtual time has used up, but such a "+
		"context is on the real clock; use async.Timeout, or run the test with asynctest.Goroutines", first.Label(), site.At())
}
