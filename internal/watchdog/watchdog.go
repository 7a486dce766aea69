// Package watchdog notices a step that holds a loop for too long.
//
// A timer sets a flag, and the next step clears it. So a step pays one atomic load and no reading of the clock. A tick that
// finds the loop idle does not set the timer again, so an idle loop costs nothing.
package watchdog

import (
	"sync"
	"sync/atomic"
	"time"
)

// ticksPerLimit sets how soon after the limit a stall is noticed.
const ticksPerLimit = 4

// The states of a Watchdog.
const (
	stepped  uint32 = iota // A step has begun since the last tick.
	waiting                // No step has begun since the last tick.
	disarmed               // No tick is due. The next step arms the timer.
)

// Loop is what a Watchdog watches. Its methods are called on the timer's goroutine.
type Loop interface {
	// InStep reports whether a step may be running.
	InStep() bool
	// Stalled is called once for each step that has run for longer than the limit.
	Stalled(limit time.Duration)
}

// Watchdog watches one loop. The zero value is switched off.
type Watchdog struct {
	state  atomic.Uint32
	stalls atomic.Uint64
	loop   Loop
	limit  time.Duration

	mu           sync.Mutex
	timer        *time.Timer
	waitingSince time.Time
	stopped      bool
}

// Start switches w on, before the loop's first step.
func (w *Watchdog) Start(loop Loop, limit time.Duration) {
	w.loop, w.limit = loop, limit
	w.state.Store(disarmed)
}

// Step is called as a step begins, once InStep says so.
func (w *Watchdog) Step() {
	if w.state.Load() != stepped {
		w.noteStep()
	}
}

func (w *Watchdog) noteStep() {
	if w.state.Swap(stepped) == disarmed {
		w.arm()
	}
}

// Stalls returns how many stalls w has noticed.
func (w *Watchdog) Stalls() uint64 { return w.stalls.Load() }

// StillStalled reports, during Loop.Stalled, that no other step has begun.
func (w *Watchdog) StillStalled() bool { return w.state.Load() == disarmed }

// Stop switches w off for good.
func (w *Watchdog) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *Watchdog) arm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	period := max(w.limit/ticksPerLimit, time.Millisecond)
	switch {
	case w.stopped:
	case w.timer == nil:
		w.timer = time.AfterFunc(period, w.tick)
	default:
		w.timer.Reset(period)
	}
}

func (w *Watchdog) tick() {
	w.mu.Lock()
	if w.state.CompareAndSwap(stepped, waiting) {
		w.waitingSince = time.Now()
	}
	held := time.Since(w.waitingSince)
	w.mu.Unlock()
	inStep := w.loop.InStep()
	switch {
	case inStep && held < w.limit:
		w.arm()
	case !w.state.CompareAndSwap(waiting, disarmed): // A step has just begun.
		w.arm()
	case inStep:
		w.stalls.Add(1)
		w.loop.Stalled(w.limit)
	}
}
