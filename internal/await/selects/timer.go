package selects

import (
	"math"
	"slices"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// clock returns the loop whose clock counts, as it would for a Sleep, or nil for that of package time.
func (s *selection) clock() *sched.Loop {
	if s.loop == nil && s.named != nil && s.named.VirtualClock() {
		return s.named
	}
	return s.loop
}

func (s *selection) now() time.Time {
	if l := s.clock(); l != nil {
		return l.Now()
	}
	return time.Now()
}

// setDeadline starts the shortest timer's time, and drops the longer ones.
func (s *selection) setDeadline() {
	shortest := time.Duration(math.MaxInt64)
	for _, c := range s.cases {
		if c.kind == kindTimer {
			shortest = min(shortest, c.delay)
		}
	}
	s.cases = slices.DeleteFunc(s.cases, func(c *Source) bool { return c.kind == kindTimer && c.delay > shortest })
	s.deadline = s.now().Add(shortest)
}

// ringAtDeadline is the timer of a plain goroutine. It calls ring on another one, unless stop comes first.
func (s *selection) ringAtDeadline(ring func()) (stop func()) {
	l, deadline := s.clock(), s.deadline
	if l == nil {
		timer := time.AfterFunc(time.Until(deadline), ring)
		return func() { timer.Stop() }
	}
	return l.StartTimerFromOutside(l.Offset(deadline), turn.Func(ring))
}
