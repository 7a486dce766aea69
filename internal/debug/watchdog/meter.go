package watchdog

import (
	"sync"
	"sync/atomic"
	"time"
)

// Usage is how much of the time since a measurement began the loop has spent in tasks and callbacks.
type Usage struct {
	Since         time.Time
	Elapsed, Busy time.Duration
}

// meter adds up the busy spans of a loop. A span lasts from a step until the loop has no more to run, so the clock is read
// twice for each span, however many steps it has.
type meter struct {
	// account is one word, so that the loop needs no lock. Its lowest bit is set during a span. The rest is the total of the spans
	// that have ended, less the time at which the current one began.
	account atomic.Int64

	mu           sync.Mutex    // It guards the rest, which only readers use.
	highest      time.Duration // the highest total that a reader has been given
	since, until time.Time     // the measurement of Measure
	busyBefore   time.Duration // the total at since
}

const inSpan = 1

func (w *Watchdog) beginSpan(now time.Duration) {
	w.meter.account.Store(w.meter.account.Load() - int64(now)<<1 + inSpan)
}

// Rest is called when the loop may have nothing to run, once InStep says so.
func (w *Watchdog) Rest() {
	if account := w.meter.account.Load(); account&inSpan != 0 {
		w.meter.account.Store(account + int64(w.loop.Elapsed())<<1 - inSpan)
		w.flags.Or(resting)
	}
}

// Busy returns the total time, on the loop's clock, for which the loop has not been idle. It never falls.
func (w *Watchdog) Busy() time.Duration {
	w.meter.mu.Lock()
	defer w.meter.mu.Unlock()
	return w.busy()
}

func (w *Watchdog) busy() time.Duration {
	// With the clock read first, a reader that is preempted in between cannot count the idle time that has passed meanwhile.
	now, account := w.loop.Elapsed(), w.meter.account.Load()
	total := time.Duration(account >> 1)
	if account&inSpan != 0 {
		total += now
	}
	w.meter.highest = max(w.meter.highest, total)
	return w.meter.highest
}

// Measure returns the usage so far, and keeps measuring for at least d more. If the last such time has run out, it begins afresh.
func (w *Watchdog) Measure(d time.Duration) Usage {
	m := &w.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	now, busy := time.Now(), w.busy()
	if now.After(m.until) {
		m.since, m.busyBefore = now, busy
	}
	if until := now.Add(d); until.After(m.until) {
		m.until = until
	}
	return Usage{Since: m.since, Elapsed: now.Sub(m.since), Busy: busy - m.busyBefore}
}
