package hooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/loopimpl"
)

// This file makes a started loop part of the simulation, and lets the seed vary the order between loops.

// lag is the choice that a loop falls behind the others.
var lag = choice.NewKind("lag", choice.Often)

// lagLengths is how many lengths a lag can have. They are 2, 4, 8 and so on turns.
const lagLengths = 6

// Lag is the subject of a departure that lets the other loops run before a task's next step. No time passes.
type Lag struct{ Task *sched.Task }

// lag lets the seed shut the gate of t's loop, before t's step.
func (h *Hooks) lag(t *sched.Task) {
	state := stateOf(t)
	if !state.mayLag || state.forGoroutine {
		return
	}
	state.mayLag = false
	state.steps++
	if !h.sim.SeveralLoops() || h.sim.Delays.Stopped() {
		return
	}
	point := choice.Point{Kind: lag, Stream: choice.Substream(state.lineage.id, state.awaits), N: state.steps}
	if n := h.sim.Choices.Choose(point, lagLengths+1, Lag{t}); n > 0 {
		h.sim.Delays.ShutForTurns(&h.place.Gate, 1<<n)
	}
}

// SimulatedLoop serves sim.LoopOf.
func (h *Hooks) SimulatedLoop() *sim.Loop { return h.place }

// First returns the loop that the simulation began with. Any goroutine may call it.
func (h *Hooks) First() *sched.Loop { return h.first.loop }

// Loops implements introspect.Family. A report about the first loop is one about the whole simulation.
func (h *Hooks) Loops() []*sched.Loop {
	loops := []*sched.Loop{h.loop}
	if h == h.first {
		for _, other := range h.started {
			loops = append(loops, other.loop)
		}
	}
	return loops
}

// ForStarted returns the hooks for l, which StartLoop is making at the given place.
func (h *Hooks) ForStarted(l *sched.Loop, place *sim.Loop) *Hooks {
	other := &Hooks{shared: h.shared, loop: l, place: place}
	h.started = append(h.started, other)
	return other
}

// StartLoop implements runner.Starter. Either the caller is on h's loop, or ctx names that. Any goroutine may call it.
func (h *Hooks) StartLoop(ctx context.Context, op string, cfg runner.Config) (*runner.Loop, error) {
	if cfg.Impl != nil {
		return nil, h.Escape(op, "leave out async.WithLoop")
	}
	var l *runner.Loop
	err := await.Call(ctx, h.loop, op, func() (err error) {
		l, err = h.startLoop(ctx, op, cfg)
		return err
	})
	return l, err
}

func (h *Hooks) startLoop(ctx context.Context, op string, cfg runner.Config) (*runner.Loop, error) {
	parent, host, caller := h.origin(ctx)
	switch {
	case parent.Phase() >= sched.PhaseSealed:
		return nil, errs.Closed(op)
	case host != nil && host.Crashed():
		return nil, fmt.Errorf("%s: %w", op, sim.CrashError{Like: loopimpl.ErrClosed})
	}
	place := h.sim.NewLoop(host, h.first.loop.Capability)
	h.starts++
	cfg.Impl = place
	if cfg.Name == "" {
		cfg.Name = fmt.Sprintf("loop %d", h.starts)
	}
	if h.sim.Observer != nil {
		h.configureForTest(&cfg)
	}
	return runner.StartUnder(runner.Of(parent), op, cfg, func(drive func()) {
		other := h.started[len(h.started)-1]
		other.stream = caller.child(host, op)
		other.orphans.id, other.proxies.id = choice.Substream(other.stream, 0), choice.Substream(other.stream, 1)
		other.arrangeClosing(host)
		place.Spawn(other.loop, drive)
	})
}

// origin returns the parent, the host and the lineage for a loop that is started under ctx. If ctx names no loop of the
// simulation, the new one is on the calling task's host, and lasts at most as long as the simulation.
func (h *Hooks) origin(ctx context.Context) (parent *sched.Loop, host *sim.Incarnation, caller *lineage) {
	parent, caller = h.first.loop, &h.orphans
	if t := h.callingTask(); t != nil {
		host, caller = stateOf(t).host, &stateOf(t).lineage
	} else {
		host = h.place.HostFor(callersHost())
	}
	if named := sched.Of(ctx); SimulationOf(named) == h.sim {
		parent, host = named, sim.IncarnationOf(ctx)
	}
	return parent, host, caller
}

// configureForTest makes a loop record what the first one does, and has its failures fail the run. A handler that the program
// has given it is called as well.
func (h *Hooks) configureForTest(cfg *runner.Config) {
	cfg.Debug = cfg.Debug || h.first.loop.Debug()
	cfg.StallLimit = 0
	handler := cfg.OnError
	isDefault := callsite.Address(handler) == callsite.Address(runner.DefaultConfig().OnError)
	cfg.OnError = func(err error) {
		h.sim.Emit(sim.Failure{Err: err})
		if !isDefault {
			handler(err)
		}
	}
}

// arrangeClosing has h's loop, which is new, close when host crashes, and be forgotten when it closes. host may be nil.
func (h *Hooks) arrangeClosing(host *sim.Incarnation) {
	l := runner.Of(h.loop)
	node := &container.Node[sim.Resource]{Value: loopResource{l}}
	if host != nil {
		host.Attach(node)
	}
	l.OnClose(func() {
		h.started = slices.DeleteFunc(h.started, func(other *Hooks) bool { return other == h })
		if host != nil {
			host.Detach(node)
		}
	})
}

// loopResource is a started loop as a sim.Resource.
type loopResource struct{ loop *runner.Loop }

func (r loopResource) Crash() { r.loop.BeginClose() }
