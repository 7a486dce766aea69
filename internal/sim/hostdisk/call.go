package hostdisk

import (
	"fmt"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/simdelay"
	"github.com/aio/aio/internal/sim/simhooks"
)

// early is the choice that a call takes effect as it begins. Its result is then out of date by the time that its task goes
// on, as it can be in production.
var early = choice.NewKind("early file call", choice.Often)

// Call describes a call on a disk.
type Call struct {
	Op    string
	Name  string        // of the file
	Limit time.Duration // the most virtual time that it takes, apart from a delay
}

// length turns random bits into the time that c takes.
func (c Call) length(bits uint64) time.Duration {
	return time.Duration(1+bits%uint64(c.Limit.Microseconds())) * time.Microsecond
}

// Perform makes a call on m, whose effect is fn. A task of m's loop is suspended for as long as the call takes, whatever
// becomes of its ctx. If the host crashes meanwhile, the call fails.
func Perform[T any](m *Mount, c Call, fn func() (T, error)) (T, error) {
	f := m.loop.Running()
	if f == nil || f.RunsCallbacks() {
		m.disk.pacer.pace(m, c)
		return fn()
	}
	describe := func(int) string { return fmt.Sprintf("had its %s of %s take effect early", c.Op, c.Name) }
	if simhooks.Of(m.loop).Choose(f.Task(), early, 2, describe) == 0 {
		m.passTime(f, c)
		return fn()
	}
	result, err := fn()
	m.passTime(f, c)
	if m.Crashed() {
		return fn() // On a crashed mount this does nothing but return the call's own form of the error.
	}
	return result, err
}

func (m *Mount) passTime(f *sched.Fiber, c Call) {
	sim := simhooks.SimulationOf(m.loop)
	point := simhooks.Of(m.loop).Point(f.Task(), simdelay.File)
	delay := sim.Delays.Pick(point, func() string { return fmt.Sprintf("%s of %s on %s", c.Op, c.Name, m.disk.hostName) })
	done := new(completion)
	if delay > 0 {
		sim.Delays.Hold(delay, done)
		f.ParkUntilWoken(&done.WaitList, c.Op)
	}
	m.loop.StartTimer(m.loop.After(c.length(sim.Choices.Draw(point.Stream, point.N))), done)
	f.ParkUntilWoken(&done.WaitList, c.Op)
}

// completion is the timer that ends a call.
type completion struct{ sched.WaitList }

// Punctual implements simcap.Punctual.
func (*completion) Punctual() {}
