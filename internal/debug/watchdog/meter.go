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
// twice for each span, however many steps it has, and only while somebody measures.
type meter struct {
	on atomic.Bool // changes under mu

	mu           sync.Mutex
	since, until time.Time
	busy         time.Duration // of the spans that have ended
	spanBegan    time.Time     // zero between spans
}

// Measure returns the usage so far, and keeps measuring for at least d more. If the last such time has run out, it begins afresh.
func (w *Watchdog) Measure(d time.Duration) Usage {
	m := &w.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if !m.on.Load() || now.After(m.until) {
		m.since, m.busy, m.spanBegan = now, 0, time.Time{}
		m.on.Store(true)
		w.flags.Or(resting)
		if w.loop.InStep() { // Rest comes after InStep has turned false, so it will see that the meter is on.
			m.spanBegan = now
		}
	}
	if until := now.Add(d); until.After(m.until) {
		m.until = until
	}
	return Usage{Since: m.since, Elapsed: now.Sub(m.since), Busy: m.busyUpTo(now)}
}

// Rest is called when the loop may have nothing to run, once InStep says so.
func (w *Watchdog) Rest() {
	if w.meter.on.Load() {
		w.endSpan()
	}
}

func (w *Watchdog) endSpan() {
	m := &w.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.busy, m.spanBegan = m.busyUpTo(now), time.Time{}
	if now.After(m.until) {
		m.on.Store(false)
	} else {
		w.flags.Or(resting)
	}
}

func (m *meter) beginSpan() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.spanBegan.IsZero() {
		m.spanBegan = time.Now()
	}
}

func (m *meter) busyUpTo(now time.Time) time.Duration {
	if m.spanBegan.IsZero() {
		return m.busy
	}
	return m.busy + now.Sub(m.spanBegan)
}
