package asynctest

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/hooks"
)

// Settle returns when nothing else can run without time passing: every other task waits, every job has ended and, under
// [Goroutines], every goroutine is blocked. It does not move the clock. A task that never stops yielding keeps it from
// returning, and the run then fails at [MaxSteps].
//
// If ctx ends first, Settle returns its error. It fails on a loop that is not simulated.
func Settle(ctx context.Context) error {
	const op = "asynctest.Settle"
	return inSimulation(ctx, op, func(ctx context.Context, f *sched.Fiber, s *sim.Simulation) error {
		return settle(ctx, f, s, op)
	})
}

// Advance settles, lets d pass, and settles again; see [Settle]. Every timer that is due by then has fired, and the work that
// it woke is done. Meanwhile a seed makes no timer late, so after Advance(ctx, 3*time.Second) a task that sleeps for a second
// at a time has woken exactly three times. The delays of [MaxDelay] still apply, and can make more than d pass.
//
// If ctx ends first, Advance returns its error, and less than d may have passed. It fails on a loop that is not simulated.
func Advance(ctx context.Context, d time.Duration) error {
	const op = "asynctest.Advance"
	if d < 0 {
		return fmt.Errorf("%s: %v is negative; pass how much time is to pass", op, d)
	}
	return inSimulation(ctx, op, func(ctx context.Context, f *sched.Fiber, s *sim.Simulation) error {
		defer s.BePunctual()()
		if err := settle(ctx, f, s, op); err != nil {
			return err
		}
		if err := f.Sleep(ctx, d, op); err != nil {
			return err
		}
		return settle(ctx, f, s, op)
	})
}

func settle(ctx context.Context, f *sched.Fiber, s *sim.Simulation, op string) error {
	settled := new(sched.WaitList)
	s.WhenSettled(settled)
	return f.Park(ctx, settled, op)
}

// inSimulation calls fn in a task of ctx's loop, which is the caller if it is one.
func inSimulation(ctx context.Context, op string, fn func(context.Context, *sched.Fiber, *sim.Simulation) error) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	l := sched.Of(ctx)
	if l == nil {
		return errs.NoLoop(op)
	}
	s := hooks.SimulationOf(l)
	if s == nil {
		return fmt.Errorf("%s: the loop is on the real clock; run it in a simulation, or wait with async.Sleep", op)
	}
	f, err := sched.Begin(l, op)
	switch {
	case err != nil:
		return err
	case f.Loop() == l:
		return fn(ctx, f, s)
	}
	return await.ByProxy(ctx, l, f, op, func(ctx context.Context, f *sched.Fiber) error {
		await.Pause(f)
		defer await.Resume(f)
		return fn(ctx, f, s)
	})
}
