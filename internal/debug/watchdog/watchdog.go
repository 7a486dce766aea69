// Package watchdog watches a loop's steps from other goroutines. It notices a step that holds the loop for too long,
// lets an observer in between two steps, and measures how busy the loop is.
//
// Each of these sets a flag, and the next step clears it. So a step pays one atomic load and no reading of the clock. A
// tick that finds the loop idle does not set the timer again, so an idle loop costs nothing.
package watchdog

import (
	"sync"
	"sync/atomic"
	"time"
)

// ticksPerLimit sets how soon after the limit a stall is noticed.
const ticksPerLimit = 4

// The flags of a Watchdog. A step that finds none has nothing to do.
const (
	ticked      uint32 = 1 << iota // No step has begun since the last tick.
	disarmed                       // No tick is due. The next step arms the timer.
	interrupted                    // The next step first calls Loop.BetweenSteps.
	resting                        // The next step starts a busy span of the meter.
)

// Loop is what a Watchdog watches.
type Loop interface {
	// InStep reports whether a step may be running. Any goroutine may call it.
	InStep() bool
	// Elapsed returns the time on the loop's clock. Any goroutine may call it.
	Elapsed() time.Duration
	// BusySince is Elapsed for the first step after Rest. It may return a time from earlier in that step's turn.
	BusySince() time.Duration
	// Stalled is called on the timer's goroutine, once for each step that has run for longer than the limit.
	Stalled(limit time.Duration)
	// BetweenSteps is called on the loop after Interrupt, on the goroutine of a step that is about to begin.
	BetweenSteps()
}

// Watchdog watches one loop. Apart from Step and Rest, any goroutine may call its methods.
type Watchdog struct {
	flags   atomic.Uint32
	between atomic.Bool // Loop.BetweenSteps is running.
	stalls  atomic.Uint64
	noted   atomic.Uint64 // the steps that have found a flag other than resting
	loop    Loop
	limit   time.Duration
	meter   meter

	mu       sync.Mutex
	timer    *time.Timer
	tickedAt time.Time
	stopped  bool
}

// Start readies w before the loop's first step. With a limit of zero it notices no stalls.
func (w *Watchdog) Start(loop Loop, limit time.Duration) {
	w.loop, w.limit = loop, limit
	w.flags.Store(resting)
	if limit > 0 {
		w.flags.Or(disarmed)
	}
}

// Step is called as a step begins, once InStep says so.
func (w *Watchdog) Step() {
	if w.flags.Load() != 0 {
		w.noteStep()
	}
}

func (w *Watchdog) noteStep() {
	flags := w.flags.Load()
	if flags != resting || !w.flags.CompareAndSwap(resting, 0) { // The first step after each wait finds that flag alone.
		w.noted.Add(1)
		flags = w.flags.Swap(0)
	}
	if flags&interrupted != 0 {
		w.between.Store(true)
		w.loop.BetweenSteps()
		flags |= w.flags.And(^(ticked | disarmed)) // The time that this took is not the step's.
		w.between.Store(false)
	}
	switch flags & (resting | interrupted) {
	case resting:
		w.beginSpan(w.loop.BusySince())
	case resting | interrupted:
		w.beginSpan(w.loop.Elapsed()) // The time that BetweenSteps took is not the loop's load.
	}
	if flags&disarmed != 0 {
		w.arm()
	}
}

// Interrupt has the next step call Loop.BetweenSteps first. That is sooner than a post, which waits for the turn's end.
func (w *Watchdog) Interrupt() { w.flags.Or(interrupted) }

// InStep reports whether the user's code may be running on the loop.
func (w *Watchdog) InStep() bool { return w.loop.InStep() && !w.between.Load() }

// Held returns for how long, at least, no step has begun.
func (w *Watchdog) Held() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flags.Load()&ticked == 0 {
		return 0
	}
	return time.Since(w.tickedAt)
}

// StepNumber tells apart the steps that have been seen to stall. It has changed by the first step after an Interrupt or a
// call of Loop.Stalled.
func (w *Watchdog) StepNumber() uint64 { return w.noted.Load() }

// Stalls returns how many stalls w has noticed.
func (w *Watchdog) Stalls() uint64 { return w.stalls.Load() }

// StillStalled reports, during Loop.Stalled, that no other step has begun.
func (w *Watchdog) StillStalled() bool { return w.flags.Load()&disarmed != 0 }

// Stop switches the timer off for good.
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
	if w.flags.Or(ticked)&ticked == 0 {
		w.tickedAt = time.Now()
	}
	held := time.Since(w.tickedAt)
	w.mu.Unlock()
	inStep := w.InStep()
	switch {
	case inStep && held < w.limit:
		w.arm()
	case !w.disarm(): // A step has just begun.
		w.arm()
	case inStep:
		w.stalls.Add(1)
		w.loop.Stalled(w.limit)
	}
}

// disarm leaves it to the next step to arm the timer and reports true, unless a step has begun since the last tick.
func (w *Watchdog) disarm() bool {
	for {
		flags := w.flags.Load()
		if flags&ticked == 0 {
			return false
		}
		if w.flags.CompareAndSwap(flags, flags|disarmed) {
			return true
		}
	}
}
