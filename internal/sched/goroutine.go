package sched

import (
	"context"

	"github.com/aio/aio/internal/goid"
)

// This file keeps what aio knows about a goroutine that runs no task: the job that it runs, and its innermost scope.
// A task keeps the same in its fiber.
//
// A goroutine reads and writes only its own entry, and has none while there is nothing to know.

// RunningJob is offloaded work, as the awaiting calls that it makes see it.
type RunningJob interface {
	// Context returns the ctx that the job was given.
	Context() context.Context
	// Lend lets another job use this one's place in the pool, until reclaim is called.
	Lend() (reclaim func())
	// WaitFor says that the job does nothing until s is set or ctx or other, which may be nil, ends. With a nil s, it says
	// that the wait is over.
	WaitFor(s *Signal, ctx, other context.Context)
}

// Goroutine is what is known about one goroutine.
type Goroutine struct {
	Job    RunningJob      // nil outside a job
	Scope  context.Context // the innermost Timeout, Scope or Shield, or nil outside all of them
	Shield *Shield         // the one that the goroutine is in, or that its job works for, or nil
}

var goroutineStates goid.Map[Goroutine]

// CurrentGoroutine returns the state of the calling goroutine.
func CurrentGoroutine() Goroutine {
	if s := goroutineStates.Load(goid.Get()); s != nil {
		return *s
	}
	return Goroutine{}
}

// UnscopedJob returns the job that the calling goroutine runs, or nil if there is none or it has entered a scope. A call
// that has no ctx obeys the ctx of that job.
func UnscopedJob() RunningJob {
	if s := CurrentGoroutine(); s.Scope == nil {
		return s.Job
	}
	return nil
}

// SetGoroutine makes s, which may be nil, the state of the calling goroutine. The caller later sets the state that is returned.
func SetGoroutine(s *Goroutine) (outer *Goroutine) { return goroutineStates.Swap(goid.Get(), s) }

// enterGoroutineScope makes ctx the innermost scope of the calling goroutine. The caller later sets the state that is returned.
func enterGoroutineScope(ctx context.Context) (outer *Goroutine) {
	state := CurrentGoroutine()
	state.Scope = ctx
	return SetGoroutine(&state)
}
