package sched

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// ticksPerLimit sets how soon after the limit a stall is noticed.
const ticksPerLimit = 4

// The states of a watchdog.
const (
	satisfied uint32 = iota // a step has begun since the last tick
	asking                  // none has
	asleep                  // no tick is due; the next step arms the timer
)

// watchdog reports a step that holds the loop. Its timer asks, and the next step answers, so a step pays one atomic
// load and no clock reading. A tick that finds the loop idle does not set the timer again.
type watchdog struct {
	state  atomic.Uint32
	stalls atomic.Uint64
	loop   *Loop

	mu      sync.Mutex
	timer   *time.Timer
	asked   time.Time
	stopped bool

	surveys surveys // the other way in which a loop is watched from outside
}

func (w *watchdog) init(l *Loop) {
	if w.loop = l; l.cfg.StallLimit > 0 {
		w.state.Store(asleep)
	}
}

// progress is called as a step begins, after it has been published.
func (w *watchdog) progress() {
	if w.state.Load() != satisfied {
		w.answer()
	}
}

func (w *watchdog) answer() {
	if w.state.Swap(satisfied) == asleep {
		w.arm()
	}
}

func (w *watchdog) arm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	period := max(w.loop.cfg.StallLimit/ticksPerLimit, time.Millisecond)
	if w.stopped {
		return
	} else if w.timer == nil {
		w.timer = time.AfterFunc(period, w.tick)
	} else {
		w.timer.Reset(period)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) tick() {
	w.mu.Lock()
	if w.state.CompareAndSwap(satisfied, asking) {
		w.asked = time.Now()
	}
	held := time.Since(w.asked)
	w.mu.Unlock()
	f := w.loop.current.Load()
	if f != nil && held < w.loop.cfg.StallLimit || !w.state.CompareAndSwap(asking, asleep) {
		w.arm()
	} else if f != nil {
		w.report(f)
	}
}

func (w *watchdog) report(f *Fiber) {
	const cure = "move blocking work to async.ToThread or async.ToGoroutine"
	who := "a callback"
	if t := f.Task(); t != nil {
		who = "task " + Printable(t.Title())
	}
	w.stalls.Add(1)
	w.loop.handle(fmt.Errorf("%w: %s has held it for more than %v; %s\n\n%s",
		ErrStalled, who, w.loop.cfg.StallLimit, cure, w.stalledStack(f)))
}

// stalledStack returns f's stack, unless the loop has moved on and it would blame an innocent line.
func (w *watchdog) stalledStack(f *Fiber) []byte {
	if w.state.Load() == asleep {
		if stack := f.stack(); len(stack) > 0 {
			return stack
		}
	}
	return []byte("(no stack: the step ended before it could be collected)")
}
