package offload

import (
	"github.com/aio/aio/internal/owner"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/simgo"
	"github.com/aio/aio/internal/turn"
)

// bubbleExecutor serves a simulation that includes goroutines. A job is one more of those, and needs no hold on the clock.
// Its start is a step of its own, so that it runs until it blocks before anything else happens.
type bubbleExecutor struct {
	sim         *simcap.Simulation
	defaultPool *pool.Pool
	submitted   uint64
}

func (e *bubbleExecutor) submit(j *job) {
	if j.pool == e.defaultPool {
		j.pool = nil // Its size depends on the machine, and a schedule must not.
	}
	e.submitted++
	j.serial = e.submitted
	e.sim.Core.CallSoon(turn.Func(j.startUnlessCancelled))
}

func (*bubbleExecutor) cancelled(*job) {}

func (e *bubbleExecutor) ended(j *job) {
	l := j.jobs.loop
	if l.Phase() >= owner.Sealed {
		l.Do(j)
		return
	}
	e.sim.Goroutines.Submit(&simgo.Request{Class: simgo.JobEnded, ID: j.serial, Work: j})
}
