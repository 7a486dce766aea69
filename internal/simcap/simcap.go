// Package simcap is the capability through which a simulated loop shows its parts to the layers above it. Each part is a
// package of its own.
package simcap

import (
	"time"

	"github.com/aio/aio/internal/choice"
	"github.com/aio/aio/internal/simdelay"
	"github.com/aio/aio/internal/simgo"
	"github.com/aio/aio/internal/simhost"
	"github.com/aio/aio/internal/simjob"
	"github.com/aio/aio/internal/turn"
)

// Key asks a loop's Capability method for its *Simulation.
type Key struct{}

// Simulation is the parts of a simulated loop. They belong to the loop, unless their comments say otherwise.
type Simulation struct {
	Core    turn.Core
	Idler   turn.Idler // It moves the clock.
	Bell    *turn.Bell // Any goroutine may ring it, to end a wait without touching the schedule.
	Choices choice.Source
	Delays  simdelay.Delays
	Jobs    simjob.Queue
	Hosts   simhost.Registry

	// Goroutines is nil unless the loop is in a synctest bubble with the program's goroutines. Any of them may use it.
	Goroutines *simgo.Queue
}

// Punctual marks the callback of a timer that a seed never makes late, because the seed has picked its time already.
type Punctual interface{ Punctual() }

// WaitOutside blocks until a post comes or the bell rings, for at most limit of real time, and reports whether one did.
func (s *Simulation) WaitOutside(limit time.Duration) bool { return s.Core.WaitForPost(s.Bell, limit) }
