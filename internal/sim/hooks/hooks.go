// Package hooks joins a scheduler to the simulated loop under it. It implements sched.Hooks, and most of the small
// interfaces through which production code lets a loop take the system's place.
//
// Invariants:
//   - Each task has a stream of choices, numbered by its lineage (choices.go). A proxy task makes no choices, because when it
//     starts is up to another goroutine.
//   - Everything here belongs to the loop, unless its comment says otherwise.
package hooks

import (
	"math/rand/v2"
	"slices"

	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
)

// Hooks implements sched.Hooks.
type Hooks struct {
	loop *sched.Loop
	sim  *sim.Simulation

	onHost map[*sim.Incarnation]*container.List[*sched.Task]
	faults offLoopFaults
	// These stand for the parents of tasks that no task has started.
	orphans, proxies lineage
	lastPicks        rotations  // of whichever task
	rand             *rand.Rand // nil until Rand is called

	jobs      uint64 // how many have been planned
	poolGates map[*pool.Pool]*gates
}

// task is what a simulation keeps for a live task.
type task struct {
	mayPause  bool   // The seed has yet to say whether time passes before the task's next step.
	awaits    uint64 // numbers its yields and pauses
	lineage   lineage
	lastPicks rotations
	host      *sim.Incarnation // nil on the default host
	node      container.Node[*sched.Task]
}

func stateOf(t *sched.Task) *task { return t.HookData().(*task) }

var (
	_ sched.Hooks              = (*Hooks)(nil)
	_ sched.Sandbox            = (*Hooks)(nil)
	_ offload.Executor         = (*Hooks)(nil)
	_ blocking.GoroutineWaiter = (*Hooks)(nil)
	_ selects.Picker           = (*Hooks)(nil)
	_ runner.DeadlockHandler   = (*Hooks)(nil)
)

// New returns the hooks for l, which is being initialised.
func New(l *sched.Loop, s *sim.Simulation) *Hooks {
	return &Hooks{
		loop: l, sim: s, proxies: lineage{id: 1},
		onHost: map[*sim.Incarnation]*container.List[*sched.Task]{}, poolGates: map[*pool.Pool]*gates{},
	}
}

// Of returns l's hooks, or nil if l is nil or not simulated. Any goroutine may call it.
func Of(l *sched.Loop) *Hooks {
	if outer, ok := sched.Supplied[interface{ self() *Hooks }](l); ok {
		return outer.self()
	}
	return nil
}

// self finds h in the value that embeds it.
func (h *Hooks) self() *Hooks { return h }

// SimulationOf returns what l runs on, or nil if l is not simulated. Any goroutine may call it.
func SimulationOf(l *sched.Loop) *sim.Simulation {
	if h := Of(l); h != nil {
		return h.sim
	}
	return nil
}

// TasksOn returns the live tasks of an incarnation, oldest first.
func (h *Hooks) TasksOn(in *sim.Incarnation) []*sched.Task {
	if tasks := h.onHost[in]; tasks != nil {
		return slices.Collect(tasks.All())
	}
	return nil
}

// BeforeTurn implements sched.Hooks.
func (h *Hooks) BeforeTurn() error {
	if h.sim.Goroutines == nil {
		h.loop.Tree().Poll()
	}
	if h.loop.Phase() != sched.PhaseOpen {
		h.sim.Delays.Stop()
	}
	if length := h.sim.Delays.BeforeTurn(); length > 0 {
		h.sim.Event(func() string { return length.String() + " passed, because the loop never fell idle" })
	}
	if h.sim.Check == nil {
		return nil
	}
	return h.sim.Check()
}

// Observe implements sched.Observer, and passes each event on to the test harness.
func (h *Hooks) Observe(e sched.Event) {
	switch e := e.(type) {
	case sched.TaskStarted:
		h.taskStarted(e.Task)
	case sched.TaskFinished:
		h.taskFinished(e.Task)
	case sched.TasksCancelled:
		// The clock would jump to the shutdown limit while another goroutine is halfway through a cancellation.
		h.loop.Tree().AwaitDeliveries()
		h.loop.Owner().Run()
	}
	h.sim.Emit(e)
}

func (h *Hooks) taskStarted(t *sched.Task) {
	state := &task{host: sim.IncarnationOf(t.Scope()), mayPause: t.Kind() != sched.Proxy}
	t.SetHookData(state)
	h.descend(t, state)
	if state.host == nil {
		return
	}
	if h.onHost[state.host] == nil {
		h.onHost[state.host] = new(container.List[*sched.Task])
	}
	state.node.Value = t
	h.onHost[state.host].PushBack(&state.node)
}

func (h *Hooks) taskFinished(t *sched.Task) {
	state := stateOf(t)
	if tasks := h.onHost[state.host]; tasks != nil {
		tasks.Remove(&state.node)
		if tasks.Empty() {
			delete(h.onHost, state.host)
		}
	}
}
