// Package simcap is the capability through which a simulated loop offers its choices and takes on offloaded jobs.
package simcap

import (
	"time"

	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/turn"
)

// Key asks a loop's Capability method for its Simulator.
type Key struct{}

// Patience is the real time for which a simulation waits on anything outside it.
const Patience = time.Second

// Kind is something that production can vary.
type Kind uint8

// The kinds of choice. Each has its own intensity, which differs from seed to seed.
const (
	Yield    Kind = iota // an awaiting call yields first
	Lateness             // a timer fires late
	JobTime              // a job completes while tasks are still ready
	JobOrder             // a job completes before an older one
	IOTime               // an I/O operation completes later
	Split                // a stream's bytes arrive in pieces
	Kinds                // the number of kinds
)

// Point numbers a choice: the Nth of its Kind in a Stream, such as a task or a connection. Numbering by stream, not
// across the run, keeps the other choices in place when one is taken away, which is what lets a failure shrink.
type Point struct {
	Kind   Kind
	Stream uint64
	N      uint64
}

// Departure is a choice that left the default order.
type Departure struct {
	Point
	Value   int // never zero; microseconds for Lateness
	Subject any // what the caller of Choose passed, for a report to label
}

// Simulator is the simulated loop as the layers above see it. Only Wake and Job.Finish are for other goroutines.
type Simulator interface {
	// Seeded reports whether Choose ever departs from the default order.
	Seeded() bool
	// Choose returns a number below n. Zero is the default.
	Choose(p Point, n int, subject any) int
	// Steer has allow see each departure before it is taken. If it says no, the choice is the default.
	Steer(allow func(Departure) bool)
	// Draw returns the nth random number of a stream. It serves the randomness that a program asks for, such as a
	// link's loss, and so works without a seed too and is never steered.
	Draw(stream, n uint64) uint64
	// Steps returns how many callbacks have run.
	Steps() uint64

	// AddJob holds the clock for a job. The caller goes on to Job.StartWith. A job overtakes no more of the older jobs
	// of p than its workers allow; nil allows any order.
	AddJob(subject any, p *pool.Pool) Job
	// Wake makes a waiting turn return without touching the schedule.
	Wake()
	// WaitOutside blocks until a Post or a Wake, for at most limit of real time, and reports whether one came.
	WaitOutside(limit time.Duration) bool
}

// Job is offloaded work that holds the simulated clock.
type Job interface {
	// StartWith has the loop call start, once, when it is ready to wait for the job.
	StartWith(start func())
	// Finish says that the job has ended. The loop runs done at a point that the seed decides.
	Finish(done turn.Callback)
	// Renew holds the clock again for a job that has just been told to stop.
	Renew()
}
