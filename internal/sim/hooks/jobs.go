package hooks

import (
	"context"

	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// This file is the executor of a simulated loop. It leaves the start of a job, and the news of its end, to the seed.
//
// A job's body runs at one instant, so a delay passes before it or after it. Either way the job counts as running meanwhile,
// and cancelling it does not keep the body from being called. A crash of its host ends the delay.

// maxLateTurns bounds the turns by which a seed puts off the start of a job in a bubble.
const maxLateTurns = 8

var lateStart = choice.NewKind("late start of a job", choice.Often)

// execution is what the two kinds of offload.Execution share.
type execution struct {
	hooks  *Hooks
	job    offload.Job
	serial uint64           // orders the jobs that end together
	host   *sim.Incarnation // nil on the default host
	gates  *gates           // nil unless the run has delays
}

// gates is where a job waits before its body and after it.
type gates struct{ start, end sim.Gate }

// Plan implements offload.Executor.
func (h *Hooks) Plan(j offload.Job) offload.Execution {
	h.jobs++
	e := execution{hooks: h, job: j, serial: h.jobs, host: sim.IncarnationOf(j.Context())}
	if h.sim.Delays.Limit() > 0 && (e.host == nil || !e.host.Crashed()) {
		e.pickDelays()
	}
	if h.sim.Goroutines != nil {
		return &goroutineJob{e}
	}
	return &heldJob{execution: e}
}

func (e *execution) pickDelays() {
	h, j, p := e.hooks, e.job, e.job.Pool()
	e.gates = h.gatesOf(p)
	delay := func(gate *sim.Gate, what string) {
		point := h.Point(j.Task(), sim.SlowJob)
		h.sim.Delays.Shut(gate, h.sim.Delays.Pick(point, func() string { return what + e.label() }))
	}
	delay(&e.gates.start, "the work of job ")
	delay(&e.gates.end, "the result of job ")
	j.SetBegun(e.gates.start.IsShut() && (p == nil || offload.Running(h.loop) <= p.Limit()))
	if host := e.host; host != nil {
		e.gates.start.HoldsFor(host, turn.Func(func() {
			if host.Crashed() { // The worker has gone with its machine.
				j.SetBegun(false)
			}
		}))
	}
}

// gatesOf returns the gates for a job of p, which may be nil. The jobs of a pool share theirs, which keeps them in the order
// that its limit forces.
func (h *Hooks) gatesOf(p *pool.Pool) *gates {
	if p == nil {
		return new(gates)
	}
	if h.poolGates[p] == nil {
		h.poolGates[p] = new(gates)
	}
	return h.poolGates[p]
}

// startGate returns where the job waits before its body, or nil.
func (e *execution) startGate() *sim.Gate {
	if e.gates == nil {
		return nil
	}
	return &e.gates.start
}

// Run completes the job, once any delay of its result has passed.
func (e *execution) Run() {
	if e.gates == nil || !e.gates.end.HoldsFor(e.host, e.hooks.place.Own(e)) {
		e.job.Run()
	}
}

// endedLate completes the job at once, and reports true, if its loop takes no more steps.
func (e *execution) endedLate() bool {
	l := e.hooks.loop
	late := l.Phase() >= sched.PhaseSealed
	if late {
		l.Send(e.job)
	}
	return late
}

// heldJob is a job of a simulation without goroutines. It holds the clock while it runs.
type heldJob struct {
	execution
	held *sim.Job
}

func (e *heldJob) Submit() {
	t := e.job.Task()
	e.held = e.hooks.sim.Jobs.Add(t, e.hooks.Point(t, choice.JobTime), e.job.Pool(), e.startGate(), e.host)
	e.held.StartWith(e.job.Start)
}

func (e *heldJob) Cancelled() { e.held.Renew() }

func (e *heldJob) WaitFor(s *sched.Signal, ctx, other context.Context) { e.held.WaitFor(s, ctx, other) }

func (e *heldJob) Ended() {
	switch h := e.hooks; {
	case e.endedLate():
		e.held.Finish(turn.Func(func() {}))
	case e.job.IsTask() || h != h.first:
		e.held.Finish(turn.Func(func() { h.loop.CallSoon(e) }))
	default:
		e.held.Finish(e)
	}
}

// goroutineJob is a job of a simulation that includes goroutines. It is one more of those, and needs no hold on the clock.
// Its start is a step of its own, so that it runs until it blocks before anything else happens.
type goroutineJob struct{ execution }

func (e *goroutineJob) Submit() {
	e.job.AvoidDefaultPool() // How many jobs can sleep side by side must not depend on the machine.
	turns := 0
	if e.job.Pool() == nil { // A pool starts its jobs in their order.
		describe := choice.Description(func(int) string { return "a job of " + e.label() + " began late" })
		turns = e.hooks.sim.Choices.Choose(e.hooks.Point(e.job.Task(), lateStart), maxLateTurns+1, describe)
	}
	start := turn.Func(func() { e.startAfter(turns) })
	if !e.startGate().HoldsFor(e.host, start) {
		start()
	}
}

// startAfter starts the job once it has let some turns go by.
func (e *goroutineJob) startAfter(turns int) {
	next := e.job.Start
	if turns > 0 {
		next = func() { e.startAfter(turns - 1) }
	}
	e.hooks.sim.Core.CallSoon(turn.Func(next))
}

func (*goroutineJob) Cancelled() {}

func (*goroutineJob) WaitFor(*sched.Signal, context.Context, context.Context) {}

func (e *goroutineJob) Ended() {
	if e.endedLate() {
		return
	}
	e.hooks.sim.Goroutines.Submit(&sim.Request{Class: sim.JobEnded, ID: e.serial, Work: e.hooks.place.Own(e)})
}
