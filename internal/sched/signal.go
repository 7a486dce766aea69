package sched

import "sync/atomic"

// Signal wakes one caller, which is a task of any loop or a plain goroutine. Any goroutine may set it, also under a lock.
// A task needs no helper goroutine to wait for it, so the wake-up replays in a simulation.
type Signal struct {
	set     atomic.Bool
	fiber   *Fiber
	waiters WaitList      // for a task
	channel chan struct{} // for a goroutine
}

// Init readies the zero Signal for the caller whose fiber is f.
func (s *Signal) Init(f *Fiber) {
	s.fiber = f
	if f == nil {
		s.channel = make(chan struct{}, 1)
	}
}

// Set sets s, and wakes the caller if it waits.
func (s *Signal) Set() {
	switch {
	case s.set.Swap(true):
	case s.fiber == nil:
		select {
		case s.channel <- struct{}{}:
		default:
		}
	case s.fiber.loop.OnLoop():
		s.waiters.WakeAllDecided()
	default:
		s.fiber.loop.post((*signalWakeUp)(s))
	}
}

type signalWakeUp Signal

func (s *signalWakeUp) Run() { s.waiters.WakeAllDecided() }

// IsSet reports whether Set has been called since the last Reset. A caller that is woken asks this, because the wake-up may
// be older than that Reset.
func (s *Signal) IsSet() bool { return s.set.Load() }

// Reset lets the caller wait again. It is a handshake with Set, since the caller goes on to look at what it waits for.
func (s *Signal) Reset() { s.set.Swap(false) }

// Waiters returns the list on which a task parks.
func (s *Signal) Waiters() *WaitList { return &s.waiters }

// Channel returns the channel on which a goroutine blocks. It is nil if s is for a task.
func (s *Signal) Channel() <-chan struct{} { return s.channel }
