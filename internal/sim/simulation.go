// Package sim is the simulator. This package has the state of one simulation, and the packages below it have the rest:
//
//	choice  the decisions that a seed makes
//	hooks   follows and steers the scheduler, and supplies what production code asks a loop for
//	wire    the network
//	gonet   sockets for goroutines, on that network
//	disk    a disk for each host
//	bubble  shares the clock with goroutines, through testing/synctest
//
// Production code imports none of them. Package loopimpl/sim puts them together as a loop.
package sim

import (
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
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
	Delays  Delays
	Jobs    Jobs
	Hosts   Hosts
	First   Loop // the loop that the simulation began with, and whose driver runs the turns

	// AfterStep, if it is not nil, is called after each callback of any loop.
	AfterStep func()

	// Goroutines is nil unless the loop is in a synctest bubble with the program's goroutines. Any of them may use it.
	Goroutines *Requests
	// Contended is set with Goroutines. It reports whether another goroutine waits for a mutex, which the caller may hold.
	Contended func() bool
	// ServedDependency says that code from another module has dialled or accepted a connection of package gonet.
	ServedDependency atomic.Bool

	// A test harness may set these before the loop starts.
	Observer sched.Observer // It is told the scheduler's events, and those of this package.
	Tracing  bool           // The observer wants to be told of each Message.
	Check    func() error   // It is called before each turn, and an error ends the run.

	started    container.List[*Loop] // those that are open, oldest first
	stepping   atomic.Pointer[sched.Loop]
	timerWaits uint64 // numbers the choices of Lateness
	settling   settling
}

// Init readies the zero Simulation, apart from its Idler.
func (s *Simulation) Init() {
	s.Waker, s.First.sim = turn.NewChanWaker(), s
	s.Jobs.init(s)
	s.Delays.init(&s.Core, &s.Choices)
	s.Core.Dispatch = s.dispatch
	s.Core.Clock.Epoch, s.Core.Clock.Virtual = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), true
}

// Punctual marks the callback of a timer that a seed never makes late, because the seed has picked its time already.
type Punctual interface{ Punctual() }

// Lateness returns how late the seed makes a timer fire. An Idler calls it once for each timer that it moves the clock to.
func (s *Simulation) Lateness(timer turn.Callback) time.Duration {
	if t, ok := timer.(*loopTimer); ok {
		timer = t.cb
	}
	if _, punctual := timer.(Punctual); punctual || s.settling.punctual > 0 {
		return 0
	}
	const maxMicros = int(turn.MaxLateness / time.Microsecond)
	s.timerWaits++
	micros := s.Choices.Choose(choice.Point{Kind: choice.Lateness, N: s.timerWaits}, maxMicros+1, timer)
	return time.Duration(micros) * time.Microsecond
}

// The events that a simulation adds to the scheduler's.
type (
	// Note is something that is no task's step and no choice of the seed, as "n1 crashed".
	Note string
	// Message is something that has crossed the network.
	Message string
	// Failure is an error that fails the run, although it has not reached the first loop's error handler.
	Failure struct{ Err error }
	// Sometimes is a call of async.Sometimes. It comes on any goroutine.
	Sometimes struct {
		Name string
		Cond bool
	}
)

// Emit tells the observer of e, if there is one.
func (s *Simulation) Emit(e sched.Event) {
	if s.Observer != nil {
		s.Observer.Observe(e)
	}
}

// Event emits a Note. describe is called before Event returns, if at all.
func (s *Simulation) Event(describe func() string) {
	if s.Observer != nil {
		s.Observer.Observe(Note(describe()))
	}
}

// WaitOutside blocks until a post comes or Waker is used, for at most limit of real time, and reports whether one did.
func (s *Simulation) WaitOutside(limit time.Duration) bool { return s.Core.WaitForPost(s.Waker, limit) }
