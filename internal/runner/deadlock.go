package runner

import (
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/simhooks"
	"github.com/aio/aio/internal/sim/simjob"
	"github.com/aio/aio/internal/turn"
)

// handleDeadlock is for a loop that has nothing left to do while r, which may be nil, is pending. It returns nil if
// something has come from outside the simulation after all, and otherwise deadlock with a list of the tasks.
func (l *Loop) handleDeadlock(op string, r *sched.Result, deadlock error) error {
	sim := simhooks.SimulationOf(&l.core)
	if sim == nil || sim.Goroutines != nil { // In a bubble the loop has waited for the goroutines already.
		return l.describeStuck(op, deadlock, "")
	}
	var expected string
	switch {
	case r == nil:
		sim.WaitOutside(turn.Never)
		return nil
	case await.Blocked(&l.core) > 0 || r.Loop() != &l.core:
		expected = "a Recv, a Send or a wait for another loop"
	case l.core.Tree().AwaitsRealDeadline():
		expected = "the deadline of a standard context, which is on the real clock (use async.Timeout)"
	default:
		return l.describeStuck(op, deadlock, "no task can run and no timer is set")
	}
	if sim.WaitOutside(simjob.Patience) {
		return nil
	}
	return l.describeStuck(op, deadlock, fmt.Sprintf("no task can run, after %v of real time for %s", simjob.Patience, expected))
}

func (l *Loop) describeStuck(op string, problem error, why string) error {
	if why != "" {
		why = ": " + why
	}
	return fmt.Errorf("%s: %w%s%s", op, problem, why, introspect.ListTasks(&l.core))
}
