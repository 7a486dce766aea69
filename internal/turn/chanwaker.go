package turn

import "time"

// ChanWaker is a Waker on a channel. Waiting on one is the cheapest way, and both
// testing/synctest and Go's deadlock detector understand it.
type ChanWaker struct {
	woken chan struct{}
	timer *time.Timer
}

// NewChanWaker returns a ChanWaker that has not been woken.
func NewChanWaker() *ChanWaker { return &ChanWaker{woken: make(chan struct{}, 1)} }

// Wake ends the current Wait, or the next.
func (w *ChanWaker) Wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// Wait blocks for at most limit, which may be Never, and reports whether Wake was called.
func (w *ChanWaker) Wait(limit time.Duration) bool {
	if limit == Never {
		<-w.woken
		return true
	}
	if w.timer == nil {
		w.timer = time.NewTimer(limit)
	} else {
		w.timer.Reset(limit)
	}
	defer w.timer.Stop()
	select {
	case <-w.woken:
		return true
	case <-w.timer.C:
		return false
	}
}
