// Package simcap is the capability through which a simulated loop shows its parts to the layers above it. Each part is a
// package of its own.
package simcap

import (
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/simdelay"
	"github.com/aio/aio/internal/sim/simgo"
	"github.com/aio/aio/internal/sim/simhost"
	"github.com/aio/aio/internal/sim/simjob"
	"github.com/aio/aio/internal/turn"
)

// Key asks a loop's Capability method for its *Simulation.
type Key struct{}

// Simulation is the parts of a simulated loop. They belong to the loop, unless their comments say otherwise.
type Simulation struct {
	Core    turn.Core
	Idler   turn.Idler      // It moves the clock.
	Waker   *turn.ChanWaker // Any goroutine may use it to end a wait without touching the schedule.
	Choices choice.Source
	Delays  simdelay.Delays
	Jobs    simjob.Queue
	Hosts   simhost.Registry

	// Goroutines is nil unless the loop is in a synctest bubble with the program's goroutines. Any of them may use it.
	Goroutines *simgo.Queue
	// ServedDependency says that code from another module has dialled or accepted a connection of package gonet.
	ServedDependency atomic.Bool

	// Witness is nil unless a test harness runs the loop. It is set before the loop starts.
	Witness Witness

	timerWaits uint64 // numbers the choices of Lateness
}

// Punctual marks the callback of a timer that a seed never makes late, because the seed has picked its time already.
type Punctual interface{ Punctual() }

// Lateness returns how late the seed makes a timer fire. An Idler calls it once for each timer that it moves the clock to.
func (s *Simulation) Lateness(timer turn.Callback) time.Duration {
	if _, punctual := timer.(Punctual); punctual {
		return 0
	}
	const maxMicros = int(turn.MaxLateness / time.Microsecond)
	s.timerWaits++
	micros := s.Choices.Choose(choice.Point{Kind: choice.Lateness, N: s.timerWaits}, maxMicros+1, timer)
	return time.Duration(micros) * time.Microsecond
}

// Witness is told what a test harness reports, apart from steps and departures.
type Witness interface {
	// Event is something that is no task's step and no choice of the seed, as "n1 crashed".
	Event(describe func() string)
	// Tracing reports whether the witness wants to be told of each Message on the network.
	Tracing() bool
	Message(text string)
	// Sometimes is async.Sometimes. Any goroutine may call it.
	Sometimes(name string, cond bool)
}

// Event tells the Witness, if there is one. describe is called before Event returns, if at all.
func (s *Simulation) Event(describe func() string) {
	if s.Witness != nil {
		s.Witness.Event(describe)
	}
}

// Tracing reports whether the Witness wants to be told of each message.
func (s *Simulation) Tracing() bool { return s.Witness != nil && s.Witness.Tracing() }

// WaitOutside blocks until a post comes or Waker is used, for at most limit of real time, and reports whether one did.
func (s *Simulation) WaitOutside(limit time.Duration) bool { return s.Core.WaitForPost(s.Waker, limit) }
