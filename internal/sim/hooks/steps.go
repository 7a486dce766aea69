package hooks

import (
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/loopimpl"
)

// This file is how a seed holds a task up, before and after an await.
//
// A pause stops the task's whole process, as it does in production, so the tasks of one host keep their order. On a named
// host the others go on meanwhile. The default host has the plain callbacks too, so there the whole loop stands still.

// Pause is the subject of a departure that lets time pass in a task.
type Pause struct {
	Task   *sched.Task
	Length time.Duration
	Host   string // the host that stands still, or "" for the whole loop
	Before string // the awaiting call that it comes before, or "" if the task is about to start or resume
}

// Yields reports whether the task is suspended for the pause.
func (p Pause) Yields() bool { return p.Host != "" && p.Before != "" }

// BeforeStep holds the step of a paused host, and lets the seed pause after an await.
func (h *Hooks) BeforeStep(t *sched.Task, step loopimpl.Callback) bool {
	state := stateOf(t)
	if state.gate(t).Holds(step) {
		return false
	}
	if state.mayPause {
		state.mayPause = false
		h.pause(t, "")
	}
	return !state.gate(t).Holds(step)
}

// BeforeAwait lets the seed pause before the call, and make it yield first.
func (h *Hooks) BeforeAwait(f *sched.Fiber, op string) {
	if !h.sim.Choices.Seeded() {
		return
	}
	t := f.Task()
	state := stateOf(t)
	if t.Kind() == sched.Proxy {
		return
	}
	state.awaits++
	state.mayPause = false
	yield := choice.Point{Kind: choice.Yield, Stream: state.lineage.id, N: state.awaits}
	if h.pause(t, op) && state.gate(t) != nil || h.sim.Choices.Choose(yield, 2, t) == 1 {
		f.Reschedule(op)
	}
	state.mayPause = true
}

// gate returns where t waits while its host is paused, or nil. A proxy task acts for a goroutine, which no pause stops.
func (state *task) gate(t *sched.Task) *sim.Gate {
	if state.host == nil || state.host.Crashed() || t.Kind() == sched.Proxy {
		return nil
	}
	return &state.host.Host().Pause
}

// pause reports whether the seed has paused t, before op or else after t's last await. Counting by awaits, and not by
// steps, keeps a pause in its place when a yield is taken away.
func (h *Hooks) pause(t *sched.Task, op string) bool {
	if h.sim.Delays.Limit() == 0 {
		return false
	}
	state := stateOf(t)
	point := choice.Point{Kind: sim.TaskPause, Stream: state.lineage.id, N: 2 * state.awaits}
	if op == "" {
		point.N++
	}
	length := h.sim.Delays.Propose(point)
	if length == 0 || state.host != nil && state.host.Crashed() {
		return false
	}
	subject := Pause{Task: t, Length: length, Before: op}
	if state.host != nil {
		subject.Host = state.host.Host().Name()
	}
	switch {
	case !h.sim.Choices.Take(choice.Departure{Point: point, Value: 1, Subject: subject}):
		return false
	case state.host == nil:
		h.sim.Delays.Stall(length)
	default:
		h.sim.Delays.Shut(state.gate(t), length)
	}
	return true
}
