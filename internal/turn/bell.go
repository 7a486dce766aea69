package turn

import "time"

// Bell is a Waker for a loop that watches no descriptor. Waiting on a channel is the cheapest way, and both
// testing/synctest and Go's deadlock detector understand it.
type Bell struct {
	rung  chan struct{}
	timer *time.Timer
}

// NewBell returns a silent bell.
func NewBell() *Bell { return &Bell{rung: make(chan struct{}, 1)} }

// Wake ends the current Wait, or the next.
func (b *Bell) Wake() {
	select {
	case b.rung <- struct{}{}:
	default:
	}
}

// Wait blocks for at most limit, which may be Never, and reports whether the bell rang.
func (b *Bell) Wait(limit time.Duration) bool {
	if limit == Never {
		<-b.rung
		return true
	}
	if b.timer == nil {
		b.timer = time.NewTimer(limit)
	} else {
		b.timer.Reset(limit)
	}
	defer b.timer.Stop()
	select {
	case <-b.rung:
		return true
	case <-b.timer.C:
		return false
	}
}
