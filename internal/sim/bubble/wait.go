package bubble

import "time"

const (
	firstSlice = time.Second
	// minWait is the virtual time that a wait lasts whatever it costs.
	minWait = time.Minute
)

// longWait lets virtual time pass in slices, and keeps count of the real time that they take.
//
// Virtual time is free unless a goroutine's ticker fires all through it. So slices grow while they are cheap, which gets
// through a century in microseconds, and otherwise stay short enough for the caller to give up in time.
type longWait struct {
	bubble *Bubble
	slice  time.Duration
	waited time.Duration
	cost   int64 // in the watchdog's ticks
}

func (b *Bubble) startWait() *longWait { return &longWait{bubble: b, slice: firstSlice} }

// pass has wait block for the next slice of a wait of the given length, and returns what that does.
func (w *longWait) pass(length time.Duration, wait func(time.Duration) (interrupted bool)) bool {
	slice, before := min(w.slice, length-w.waited), w.bubble.ticks.Load()
	interrupted := wait(slice)
	w.bubble.progress.Add(1)
	ticks := w.bubble.ticks.Load() - before
	w.waited += slice
	w.cost += min(ticks, ticksPerSecond) // One long computation is not a ticker.
	if ticks < 2 {
		w.slice = 2 * slice
	}
	return interrupted
}

// spent reports whether the wait has cost limit ticks.
func (w *longWait) spent(limit int64) bool { return w.cost >= limit && w.waited >= minWait }
