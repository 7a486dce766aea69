// Package offloop keeps what aio knows about a goroutine that runs no task: the job that it runs, and its innermost scope.
// A task keeps the same in its fiber.
//
// A goroutine reads and writes only its own entry, and has none while there is nothing to know.
package offloop

import (
	"context"

	"github.com/aio/aio/internal/goid"
)

// Job is offloaded work, as the awaiting calls that it makes see it.
type Job interface {
	// Context returns the ctx that the job was given.
	Context() context.Context
	// Lend lets another job use this one's place in the pool, until reclaim is called.
	Lend() (reclaim func())
}

// State is what is known about one goroutine.
type State struct {
	Job   Job             // nil outside a job
	Scope context.Context // the innermost Timeout, Scope or Shield, or nil outside all of them
}

var states goid.Map[State]

// Current returns the state of the calling goroutine.
func Current() State {
	if s := states.Load(goid.Get()); s != nil {
		return *s
	}
	return State{}
}

// UnscopedJob returns the job that the calling goroutine runs, or nil if there is none or it has entered a scope. A call
// that has no ctx obeys the ctx of that job.
func UnscopedJob() Job {
	if s := Current(); s.Scope == nil {
		return s.Job
	}
	return nil
}

// Set makes s, which may be nil, the state of the calling goroutine. The caller later sets the state that is returned.
func Set(s *State) (outer *State) { return states.Swap(goid.Get(), s) }

// EnterScope makes ctx the innermost scope of the calling goroutine. The caller later sets the state that is returned.
func EnterScope(ctx context.Context) (outer *State) {
	return Set(&State{Job: Current().Job, Scope: ctx})
}
