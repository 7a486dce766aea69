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
// host the others go on meanwhile. The default host has the plain callbacks too, so there the whole simulation stands still.
// A loop that has been started on the default host pauses alone.

// Pause is the subject of a departure that lets time pass in a task.
type Pause struct {
	Task   *sched.Task
	Length time.Duration
	With   string // what stands still with the task, as "host n1", or "" for the whole simulation
	Before string // the awaiting call that it comes before, or "" if the task is about to start or resume
}

// Yields reports whether the task is suspended for the pause.
func (p Pause) Yields() bool { return p.With != "" && p.Before != "" }

// BeforeStep holds the step of a paused host, and lets the seed pause after an await, or let the other loops run ahead.
func (h *Hooks) BeforeStep(t *sched.Task, step loopimpl.Callback) bool {
	state := stateOf(t)
	delete(h.deadlines.waits, t)
	if h.holds(h.gateOf(state), step) {
		return false
	}
	if state.mayPause {
		state.mayPause = false
		h.pause(t, "")
	}
	if h.holds(h.gateOf(state), step) {
		return false
	}
	h.lag(t)
	return !h.holds(&h.place.Gate, step)
}

// holds is gate.Holds for a step of h's loop.
func (h *Hooks) holds(gate *sim.Gate, step loopimpl.Callback) bool {
	return gate.IsShut() && gate.Holds(h.place.Own(step))
}

// BeforeAwait lets the seed pause before the call, and make it yield first.
func (h *Hooks) BeforeAwait(f *sched.Fiber, op string) {
	t := f.Task()
	state := stateOf(t)
	h.noteMutex(state, op)
	if !h.sim.Choices.Seeded() || t.Kind() == sched.Proxy {
		return
	}
	state.awaits++
	state.steps = 0
	state.mayPause = false
	yield := choice.Point{Kind: choice.Yield, Stream: state.lineage.id, N: state.awaits}
	if h.pause(t, op) && h.gateOf(state) != nil || h.sim.Choices.Choose(yield, 2, t) == 1 {
		f.Reschedule(op)
	}
	state.mayPause = true
}

// gateOf returns where a task waits during a pause, or nil. No pause stops a goroutine.
func (h *Hooks) gateOf(state *task) *sim.Gate {
	switch {
	case state.forGoroutine || state.underMutex:
	case state.host == nil && h != h.first:
		return &h.place.Gate
	case state.host != nil && !state.host.Crashed():
		return &state.host.Host().Pause
	}
	return nil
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
	switch {
	case state.host != nil:
		subject.With = "host " + state.host.Host().Name()
	case h != h.first:
		subject.With = "its loop"
	}
	switch {
	case !h.sim.Choices.Take(choice.Departure{Point: point, Value: 1, Subject: subject}):
		return false
	case subject.With == "":
		h.sim.Delays.Stall(length)
	default:
		h.sim.Delays.Shut(h.gateOf(state), length)
	}
	return true
}
