package hooks

import (
	"context"
	"fmt"
	"sync"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
)

// Any goroutine may call the functions in this file.

var fault = choice.NewKind("fault", choice.Always)

// Fault is async.Fault. Each task counts its calls by name, so a fault keeps its place whatever the others do.
func (h *Hooks) Fault(ctx context.Context, name string, chance float64) bool {
	if !(chance >= 0 && chance <= 1) { // This form refuses NaN too.
		panic(fmt.Errorf("async.Fault: the chance of %q is %v, outside 0 to 1; for one call in ten, use 0.1", name, chance))
	}
	if !h.sim.Choices.Seeded() {
		return false
	}
	d := choice.Departure{Value: 1}
	if t := h.callingTask(); t != nil {
		d.Point = stateOf(t).lineage.next(fault, choice.Stream(0, name))
		d.Subject = Fault{Task: t, Name: name}
	} else {
		d.Point = h.faults.next(sim.IncarnationOf(ctx), name)
		d.Subject = Fault{Name: name}
	}
	return h.sim.Choices.Chance(d.Point, chance) && h.sim.Choices.Take(d)
}

// Fault is the subject of a departure that makes async.Fault true.
type Fault struct {
	Task *sched.Task // nil for a callback or a goroutine
	Name string
}

// offLoopFaults counts the calls that no task makes, by host and name.
type offLoopFaults struct {
	mu    sync.Mutex
	calls lineage
}

func (o *offLoopFaults) next(in *sim.Incarnation, name string) choice.Point {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.calls.next(fault, choice.Stream(streamOf(in), name))
}

// Sometimes is async.Sometimes.
func (h *Hooks) Sometimes(name string, cond bool) { h.sim.Emit(sim.Sometimes{Name: name, Cond: cond}) }
