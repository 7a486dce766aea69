package sim

import "github.com/aio/aio/internal/turn"

// settling is what asynctest.Settle and asynctest.Advance ask of a simulation.
type settling struct {
	waiters  []turn.Callback
	punctual int // how many calls of BePunctual are in force
}

// WhenSettled has wake called once nothing else can run without time passing. wake only queues work.
func (s *Simulation) WhenSettled(wake turn.Callback) {
	s.settling.waiters = append(s.settling.waiters, wake)
}

// WakeSettled calls the oldest callback of WhenSettled, and reports whether there was one. An Idler calls it before it
// moves the clock or reports a deadlock. The other callbacks wait on, since what this one wakes can run.
func (s *Simulation) WakeSettled() bool {
	waiters := s.settling.waiters
	if len(waiters) == 0 {
		return false
	}
	s.settling.waiters = waiters[1:]
	waiters[0].Run()
	return true
}

// BePunctual keeps the seed from making any timer late, until undo is called.
func (s *Simulation) BePunctual() (undo func()) {
	s.settling.punctual++
	return func() { s.settling.punctual-- }
}
