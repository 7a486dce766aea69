package disk

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/hooks"
)

// early is the choice that a call takes effect as it begins. Its result is then out of date by the time that its task goes
// on, as it can be in production.
var early = choice.NewKind("early file call", choice.Often)

// length turns random bits into the time that c takes.
func length(c filecap.Call, bits uint64) time.Duration {
	return time.Duration(1+bits%uint64(c.Limit.Microseconds())) * time.Microsecond
}

// Perform implements filecap.Disk. A task of the simulation is suspended for as long as the call takes, whatever becomes of
// its ctx. If the host crashes meanwhile, the call fails.
func (m *hostMount) Perform(ctx context.Context, f *sched.Fiber, c filecap.Call, effect sched.Body) error {
	if hooks.SimulationOf(f.Loop()) != m.sim {
		m.disk.pacer.pace(m, c)
		return effect.Call(ctx)
	}
	describe := func(int) string { return fmt.Sprintf("had its %s of %s take effect early", c.Op, c.Name) }
	if hooks.Of(f.Loop()).Choose(f.Task(), early, 2, describe) == 0 {
		m.passTime(f, c)
		return effect.Call(ctx)
	}
	err := effect.Call(ctx)
	m.passTime(f, c)
	if m.Crashed() {
		return effect.Call(ctx) // On a crashed mount this does nothing but return the call's own form of the error.
	}
	return err
}

func (m *hostMount) passTime(f *sched.Fiber, c filecap.Call) {
	l := f.Loop()
	point := hooks.Of(l).Point(f.Task(), sim.SlowFileCall)
	delay := m.sim.Delays.Pick(point, func() string { return fmt.Sprintf("%s of %s on %s", c.Op, c.Name, m.disk.hostName) })
	done := new(completion)
	if delay > 0 {
		m.sim.Delays.Hold(delay, m.incarnation, done)
		f.ParkUntilWoken(&done.WaitList, c.Op)
	}
	l.StartTimer(l.After(length(c, m.sim.Choices.Draw(point.Stream, point.N))), done)
	f.ParkUntilWoken(&done.WaitList, c.Op)
}

// completion is the timer that ends a call.
type completion struct{ sched.WaitList }

// Punctual implements sim.Punctual.
func (*completion) Punctual() {}
