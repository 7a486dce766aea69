// Package hooks joins a scheduler to the simulated loop under it. It implements sched.Hooks, and most of the small
// interfaces through which production code lets a loop take the system's place.
//
// Invariants:
//   - Each task has a stream of choices, numbered by its lineage (choices.go). A proxy task neither yields nor pauses, and one
//     that acts for a goroutine makes no choice at all, because when it starts is up to that goroutine.
//   - Everything here belongs to the loop, unless its comment says otherwise.
package hooks

import (
	"math/rand/v2"
	"slices"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
)

// Hooks implements sched.Hooks, for one loop.
type Hooks struct {
	*shared
	loop  *sched.Loop
	place *sim.Loop

	stream uint64 // numbers the loop's choices; zero for the first loop
	// These stand for the parents of tasks that no task has started.
	orphans, proxies lineage
	lastPicks        rotations  // of whichever task
	rand             *rand.Rand // nil until Rand is called
}

// shared is what the loops of a simulation have in common.
type shared struct {
	sim     *sim.Simulation
	first   *Hooks
	started []*Hooks // those of the open loops, oldest first
	starts  int      // how many loops have been started

	onHost map[*sim.Incarnation]*container.List[*sched.Task]
	faults offLoopFaults

	deadlines    realDeadlines
	callbackHost *sim.Incarnation // that of the running callback, or nil

	jobs      uint64 // how many have been planned
	poolGates map[*pool.Pool]*gates
}

// task is what a simulation keeps for a live task.
type task struct {
	forGoroutine bool   // It is a proxy task, and its caller is no task of the simulation.
	mayPause     bool   // The seed has yet to say whether time passes before the task's next step.
	mayLag       bool   // It has yet to say whether the other loops run ahead of that step.
	underMutex   bool   // see mutexes.go
	awaits       uint64 // numbers its yields and pauses
	steps        uint64 // since its last await began
	lineage      lineage
	lastPicks    rotations
	host         *sim.Incarnation // nil on the default host
	node         container.Node[*sched.Task]
}

func stateOf(t *sched.Task) *task { return t.HookData().(*task) }

var (
	_ sched.Hooks              = (*Hooks)(nil)
	_ sched.CallbackPlacer     = (*Hooks)(nil)
	_ sched.DeadlineChecker    = (*Hooks)(nil)
	_ sched.Sandbox            = (*Hooks)(nil)
	_ offload.Executor         = (*Hooks)(nil)
	_ blocking.GoroutineWaiter = (*Hooks)(nil)
	_ selects.Picker           = (*Hooks)(nil)
	_ await.WaitChecker        = (*Hooks)(nil)
	_ runner.Starter           = (*Hooks)(nil)
	_ introspect.Family        = (*Hooks)(nil)
	_ runner.DeadlockHandler   = (*Hooks)(nil)
)

// New returns the hooks for l, the first loop of s, which is being initialised.
func New(l *sched.Loop, s *sim.Simulation) *Hooks {
	h := &Hooks{loop: l, place: &s.First, proxies: lineage{id: 1}}
	h.shared = &shared{
		sim: s, first: h, onHost: map[*sim.Incarnation]*container.List[*sched.Task]{}, poolGates: map[*pool.Pool]*gates{},
	}
	return h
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

// BeforeTurn implements sched.Hooks. The turns of the first loop are those of the whole simulation.
func (h *Hooks) BeforeTurn() error {
	if h != h.first {
		return nil
	}
	if h.sim.Goroutines == nil {
		h.loop.Tree().Poll()
		for _, other := range h.started {
			other.loop.Tree().Poll()
		}
	}
	if h.loop.Phase() != sched.PhaseOpen {
		h.sim.Delays.Stop()
	} else if err := h.deadlines.check(h.loop.Elapsed()); err != nil {
		return err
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
	case sched.TaskSent:
		h.taskSent(e.Task)
		return // The caller may be any goroutine.
	case sched.TaskSuspended:
		stateOf(e.Task).mayLag = true
		h.noteWait(e.Task)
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

// taskSent gives t its lineage now if a task of another loop starts it. The order in which tasks arrive is no help in
// numbering them, since the seed varies it.
func (h *Hooks) taskSent(t *sched.Task) {
	if parent := h.callingTask(); parent != nil {
		newState(t, &stateOf(parent).lineage)
	}
}

// callingTask returns the caller's task if that is on any loop of the simulation, and otherwise nil. Any goroutine may call it.
func (h *Hooks) callingTask() *sched.Task {
	if f := h.loop.Caller(); SimulationOf(f.Loop()) == h.sim {
		return f.Task()
	}
	return nil
}

func newState(t *sched.Task, parent *lineage) *task {
	state := &task{host: sim.IncarnationOf(t.Scope()), mayPause: t.Kind() != sched.Proxy, mayLag: true}
	state.lineage.id = parent.child(state.host, t.Name())
	t.SetHookData(state)
	return state
}

func (h *Hooks) taskStarted(t *sched.Task) {
	state, sent := t.HookData().(*task)
	switch parent := h.callingTask(); {
	case sent:
	case parent != nil:
		state = newState(t, &stateOf(parent).lineage)
	case t.Kind() == sched.Proxy:
		state = newState(t, &h.proxies)
		state.forGoroutine = true
	default:
		state = newState(t, &h.orphans)
		if h.sim.Core.Turns() == 0 {
			h.exemptDeadline(t)
		}
	}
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
	h.setUnderMutex(state, false)
	if tasks := h.onHost[state.host]; tasks != nil {
		tasks.Remove(&state.node)
		if tasks.Empty() {
			delete(h.onHost, state.host)
		}
	}
}
