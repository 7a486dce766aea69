package sim

import "time"

// ForGoroutines returns the function that makes the length of a goroutine's delay out of random bits, or nil if the run has
// no delays. gap is the time until the next timer. Any goroutine may call that function.
func (d *Delays) ForGoroutines() func(bits uint64, now, gap time.Duration) time.Duration {
	if d.limit == 0 || d.calm() {
		return nil
	}
	limit := d.limit
	return func(bits uint64, now, gap time.Duration) time.Duration {
		if now >= lastDelay {
			return 0
		}
		return min(max(delayLength(bits, gap, limit), 1), limit)
	}
}
