package turn

import (
	"math"
	"sync/atomic"
	"time"
)

// Never is the deadline that does not come. Every deadline more than 292 years from the epoch becomes Never.
const Never = time.Duration(math.MaxInt64)

// MaxLateness is how late a seed may make a timer fire.
const MaxLateness = time.Millisecond

// Clock measures time from an epoch, which turns a deadline into one integer. Any goroutine may read it.
type Clock struct {
	Epoch   time.Time
	Virtual bool // It moves only by Jump. Otherwise it is the clock of package time.
	Bubble  bool // The clock of package time is that of a testing/synctest bubble, and the loop is simulated.
	Stalls  bool // A virtual clock may jump while callbacks are ready.
	elapsed atomic.Int64
}

// Elapsed returns the time since the epoch. On a real clock that is one reading, where time.Now takes two.
func (c *Clock) Elapsed() time.Duration {
	if c.Virtual {
		return time.Duration(c.elapsed.Load())
	}
	return time.Since(c.Epoch)
}

// Now returns the current time.
func (c *Clock) Now() time.Time {
	if c.Virtual {
		return c.Epoch.Add(c.Elapsed())
	}
	return time.Now()
}

// MovesDuringSteps reports whether time can pass while a callback runs, so that a deadline can pass before
// the loop gets to its timer.
func (c *Clock) MovesDuringSteps() bool { return !c.Virtual || c.Stalls }

// Jump sets a virtual clock.
func (c *Clock) Jump(to time.Duration) { c.elapsed.Store(int64(to)) }

// Offset converts t to a time since the epoch.
func (c *Clock) Offset(t time.Time) time.Duration {
	if !c.Virtual && !c.Bubble && !Monotonic(t) {
		// The wall clock may have been set, or the machine asleep, since the epoch. Whole milliseconds keep the jitter
		// of this reading from reordering equal deadlines.
		now := time.Now()
		skew := now.Round(0).Sub(c.Epoch) - now.Sub(c.Epoch)
		t = t.Add(-skew.Truncate(time.Millisecond))
	}
	return t.Sub(c.Epoch)
}

// Monotonic reports whether t carries a monotonic reading, as the results of time.Now do outside a synctest bubble.
func Monotonic(t time.Time) bool { return t != t.Round(0) } // Equal would ignore the reading.

// After returns now plus d, or Never if that overflows.
func After(now, d time.Duration) time.Duration {
	if d > 0 && now > Never-d {
		return Never
	}
	return now + d
}
