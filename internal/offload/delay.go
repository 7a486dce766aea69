package offload

import (
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/simcap"
	"github.com/aio/aio/internal/sim/simdelay"
	"github.com/aio/aio/internal/sim/simhost"
	"github.com/aio/aio/internal/turn"
)

// delays lets a seed make a job take virtual time. A job's body runs at one instant, so the time passes before it or after
// it. Either way the job counts as running meanwhile, and cancelling it does not keep the body from being called.
type delays struct {
	sim      *simcap.Simulation
	admitted uint64
	// The jobs of a pool that the program has made share their gates, which keeps them in the order that its limit forces.
	byPool map[*pool.Pool]*gates
}

// gates is where a job waits before its body and after it.
type gates struct{ start, end simdelay.Gate }

// pick gives j its gates, if the run has delays. d is nil on a real loop.
func (d *delays) pick(j *job) {
	if d == nil || d.sim.Delays.Limit() == 0 {
		return
	}
	d.admitted++
	unlimited := j.simulatedPool() == nil
	if unlimited {
		j.gates = new(gates)
	} else {
		j.gates = d.gatesOf(j.pool)
	}
	delay := func(n uint64, gate *simdelay.Gate, what string) {
		point := choice.Point{Kind: simdelay.Job, Stream: n, N: d.admitted}
		d.sim.Delays.Shut(gate, d.sim.Delays.Pick(point, func() string { return what + j.task.Label() }))
	}
	delay(0, &j.gates.start, "the work of job ")
	delay(1, &j.gates.end, "the result of job ")
	j.begun.Store(j.gates.start.IsShut() && (unlimited || j.jobs.count <= j.pool.Limit()))
	if host := simhost.Named(j.scope); host != nil {
		j.gates.start.Holds(turn.Func(func() {
			if host.Crashed() { // The worker has gone with its machine.
				j.begun.Store(false)
			}
		}))
	}
}

func (d *delays) gatesOf(p *pool.Pool) *gates {
	if d.byPool[p] == nil {
		d.byPool[p] = new(gates)
	}
	return d.byPool[p]
}

// startGate returns where j waits before its body, or nil.
func (j *job) startGate() *simdelay.Gate {
	if j.gates == nil {
		return nil
	}
	return &j.gates.start
}
