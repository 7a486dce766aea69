package turn

import (
	"time"
)

const maxFreeTimers = 1024

// Timer is the record of one CallAt. Records are reused, so a timer is named by its record and a use count.
type Timer struct {
	entry heapEntry[*Timer]
	core  *Core
	cb    Callback // nil once cancelled
	uses  uint64
}

// CallAt schedules cb for when the clock reads at.
func (c *Core) CallAt(at time.Duration, cb Callback) (t *Timer, use uint64) {
	if last := len(c.freeTimers) - 1; last >= 0 {
		t, c.freeTimers = c.freeTimers[last], c.freeTimers[:last]
	} else {
		t = &Timer{core: c}
		t.entry.Value = t
	}
	t.cb = cb
	c.timers.Push(&t.entry, at)
	return t, t.uses
}

// Cancel stops a timer that has not run, even one that is already in the ready deque, and reports whether it did.
func (c *Core) Cancel(t *Timer, use uint64) bool {
	if t == nil || t.core != c || t.uses != use || t.cb == nil {
		return false
	}
	t.cb = nil
	if t.entry.Queued() {
		c.timers.Remove(&t.entry)
		t.recycle()
	}
	return true
}

// Run calls the timer's callback, unless the timer was cancelled while it was in the ready deque.
func (t *Timer) Run() {
	cb := t.cb
	t.recycle()
	if cb != nil {
		cb.Run()
	}
}

func (t *Timer) recycle() {
	t.cb = nil
	t.uses++
	if c := t.core; len(c.freeTimers) < maxFreeTimers {
		c.freeTimers = append(c.freeTimers, t)
	}
}

// Timers returns the number of timers that are not due yet.
func (c *Core) Timers() int { return c.timers.Len() }

// NextTimer returns the earliest timer's deadline and callback. Without a timer, the deadline is Never.
func (c *Core) NextTimer() (time.Duration, Callback) {
	if c.timers.Len() == 0 {
		return Never, nil
	}
	entry, at := c.timers.Min()
	return at, entry.Value.cb
}

// CollectTimers moves the timers that are due to the ready deque.
func (c *Core) CollectTimers() { c.collectTimers(c.Clock.Elapsed()) }

func (c *Core) collectTimers(now time.Duration) {
	for c.timers.Len() > 0 {
		entry, at := c.timers.Min()
		if at > now {
			return
		}
		c.timers.Remove(entry)
		c.ready.PushBack(entry.Value)
	}
}
