package web

import (
	"sync"
	"time"
)

// stallTimer enforces StallTimeout on one direction of a request that net/http serves. It sets no deadline until a call has
// stalled: one that was set beforehand would replace the Server's own, and over HTTP/2 would also fire between calls.
type stallTimer struct {
	// expire fails the call that has stalled. It may instead return a time after which it is to be called again.
	expire func() (again time.Duration)

	mu    sync.Mutex
	limit time.Duration // zero once the timer is off
	timer *time.Timer
	calls int // those that are under way
}

// begin is called before a call that may wait for the client, and end after it.
func (s *stallTimer) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	switch {
	case s.limit == 0 || s.calls > 1:
	case s.timer == nil:
		s.timer = time.AfterFunc(s.limit, s.fire)
	default:
		s.timer.Reset(s.limit)
	}
}

func (s *stallTimer) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	if s.timer != nil && s.calls == 0 {
		s.timer.Stop()
	}
}

func (s *stallTimer) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit == 0 || s.calls == 0 {
		return
	}
	if again := s.expire(); again > 0 {
		s.timer.Reset(again)
	}
}

// turnOff makes sure that expire is not called any more. It returns the limit, or zero if the timer was off already.
func (s *stallTimer) turnOff() (limit time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit, s.limit = s.limit, 0
	return limit
}

// ifOn calls fn, unless the timer is off.
func (s *stallTimer) ifOn(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit > 0 {
		fn()
	}
}
