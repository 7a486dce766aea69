package offload

import (
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/simcap"
	"github.com/aio/aio/internal/sim/simgo"
	"github.com/aio/aio/internal/turn"
)

// maxLateTurns bounds the turns by which a seed puts off the start of a job.
const maxLateTurns = 8

var lateStart = choice.NewKind("late start of a job", choice.Often)

// bubbleExecutor serves a simulation that includes goroutines. A job is one more of those, and needs no hold on the clock.
// Its start is a step of its own, so that it runs until it blocks before anything else happens.
type bubbleExecutor struct {
	sim       *simcap.Simulation
	submitted uint64
}

func (e *bubbleExecutor) submit(j *job) {
	j.pool = j.simulatedPool()
	e.submitted++
	j.serial = e.submitted
	describe := choice.Description(func(int) string { return "a job of " + j.task.Label() + " started late" })
	turns := 0
	if j.pool == nil { // A pool starts its jobs in their order.
		turns = e.sim.Choices.Choose(choice.Point{Kind: lateStart, N: j.serial}, maxLateTurns+1, describe)
	}
	start := turn.Func(func() { e.startAfter(j, turns) })
	if !j.startGate().Holds(start) {
		start()
	}
}

// startAfter starts j once it has let some turns go by.
func (e *bubbleExecutor) startAfter(j *job, turns int) {
	if turns == 0 {
		e.sim.Core.CallSoon(turn.Func(j.startUnlessCancelled))
	} else {
		e.sim.Core.CallSoon(turn.Func(func() { e.startAfter(j, turns-1) }))
	}
}

func (*bubbleExecutor) cancelled(*job) {}

func (e *bubbleExecutor) ended(j *job) {
	l := j.jobs.loop
	if l.Phase() >= sched.PhaseSealed {
		l.Send(j)
		return
	}
	e.sim.Goroutines.Submit(&simgo.Request{Class: simgo.JobEnded, ID: j.serial, Work: j})
}
