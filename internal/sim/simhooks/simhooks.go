// Package simhooks joins a scheduler to the simulated loop under it. It is the one implementation of sched.Hooks.
//
// Invariants:
//   - Each task has a stream of choices, numbered in the order in which tasks start. A proxy task has none and takes no
//     number, because when it starts is up to another goroutine.
//   - Everything here belongs to the loop, unless its comment says otherwise.
package simhooks

import (
	"slices"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/sim/simcap"
	"github.com/aio/aio/internal/sim/simgo"
	"github.com/aio/aio/internal/sim/simhost"
	"github.com/aio/aio/internal/turn"
)

// Observer follows a simulation step by step, for a test harness. Its methods are those of sched.Hooks.
type Observer interface {
	BeforeTurn() error
	Suspended(t *sched.Task)
	TaskFinished(t *sched.Task, err error)
	Panicked(err *sched.PanicError)
}

// Hooks implements sched.Hooks.
type Hooks struct {
	loop     *sched.Loop
	sim      *simcap.Simulation
	observer Observer // may be nil

	onHost  map[*simhost.Incarnation]*container.List[*sched.Task]
	streams uint64 // how many tasks have started, apart from proxy tasks
	// byLineage is whether the tasks that start from now on number their yields by their lineage; see NumberByLineage.
	byLineage bool
	faults    offLoopFaults
	// These stand for the parents of tasks that no task has started.
	orphans, proxies lineage
	lastPicks        rotations // of whichever task
}

// task is what a simulation keeps for a live task.
type task struct {
	stream    uint64 // zero for a proxy task
	mayPause  bool   // The seed has yet to say whether time passes before the task's next step.
	awaits    uint64 // numbers its yields and pauses
	lineage   lineage
	lastPicks rotations
	host      *simhost.Incarnation // nil on the default host
	node      container.Node[*sched.Task]
}

func stateOf(t *sched.Task) *task { return t.HookData().(*task) }

// New returns the hooks for l, which is yet to be initialised with them. observer may be nil.
func New(l *sched.Loop, sim *simcap.Simulation, observer Observer) *Hooks {
	everSimulated.Store(true)
	return &Hooks{loop: l, sim: sim, observer: observer, proxies: lineage{id: 1}, onHost: map[*simhost.Incarnation]*container.List[*sched.Task]{}}
}

// Of returns l's hooks, or nil if l is not simulated. Any goroutine may call it.
func Of(l *sched.Loop) *Hooks {
	h, _ := l.Hooks().(*Hooks)
	return h
}

// SimulationOf returns what l runs on, or nil if l is not simulated. Any goroutine may call it.
func SimulationOf(l *sched.Loop) *simcap.Simulation {
	if h := Of(l); h != nil {
		return h.sim
	}
	return nil
}

// TasksOn returns the live tasks of an incarnation, oldest first.
func (h *Hooks) TasksOn(in *simhost.Incarnation) []*sched.Task {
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
	if h.observer == nil {
		return nil
	}
	return h.observer.BeforeTurn()
}

// TaskStarted implements sched.Hooks.
func (h *Hooks) TaskStarted(t *sched.Task) {
	state := &task{host: simhost.Named(t.Scope())}
	t.SetHookData(state)
	h.descend(t, state)
	if t.Kind() != sched.Proxy {
		h.streams++
		state.stream, state.mayPause = h.streams, true
		if h.byLineage {
			state.stream = state.lineage.id | 1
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

// TaskFinished implements sched.Hooks.
func (h *Hooks) TaskFinished(t *sched.Task, err error) {
	state := stateOf(t)
	if tasks := h.onHost[state.host]; tasks != nil {
		tasks.Remove(&state.node)
		if tasks.Empty() {
			delete(h.onHost, state.host)
		}
	}
	if h.observer != nil {
		h.observer.TaskFinished(t, err)
	}
}

// Suspended implements sched.Hooks.
func (h *Hooks) Suspended(t *sched.Task) {
	if h.observer != nil {
		h.observer.Suspended(t)
	}
}

// Panicked implements sched.Hooks.
func (h *Hooks) Panicked(err *sched.PanicError) {
	if h.observer != nil {
		h.observer.Panicked(err)
	}
}

// ForeignEnded leaves the news to BeforeTurn, which looks at all foreign contexts in a fixed order. A loop that is not
// running gets it at once and in one piece, or a run that starts meanwhile could move the clock first.
//
// In a bubble the loop waits for the goroutine that brings the news, and so has nothing to look at.
func (h *Hooks) ForeignEnded(root *scope.ForeignRoot) {
	poll := turn.Func(func() { root.Poll() })
	switch {
	case h.loop.Owner().RunIfStopped(poll):
	case h.sim.Goroutines != nil:
		h.sim.Goroutines.Submit(&simgo.Request{Class: simgo.ContextEnded, ID: root.Serial(), Work: poll})
	default:
		h.sim.Waker.Wake()
	}
}
