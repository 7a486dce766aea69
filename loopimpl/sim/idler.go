package sim

import (
	"time"

	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// virtualIdler is the turn.Idler of a clock that jumps. Jobs come before time: the clock moves only when none is left
// that the loop is willing to wait for.
type virtualIdler struct {
	sim *sim.Simulation
}

// Poll implements turn.Idler.
func (v *virtualIdler) Poll() error {
	if !v.collect() {
		v.sim.Jobs.CompleteOne(false)
	}
	return nil
}

// Idle implements turn.Idler.
func (v *virtualIdler) Idle(time.Duration) error {
	if v.collect() || v.sim.Jobs.CompleteOne(true) || v.sim.WakeSettled() {
		return nil
	}
	at, timer := v.sim.Core.NextTimer()
	switch {
	case at != turn.Never:
		v.sim.Core.Clock.Jump(min(turn.After(at, v.sim.Lateness(timer)), turn.Never-1))
	case v.sim.Jobs.Len() > 0:
		v.sim.WaitOutside(turn.Never)
	default:
		return loopimpl.ErrDeadlock
	}
	return nil
}

// collect queues what is due, and reports whether anything is ready.
func (v *virtualIdler) collect() bool {
	v.sim.Jobs.CompleteDue()
	v.sim.Core.CollectPosts()
	v.sim.Core.CollectTimers()
	return v.sim.Core.Ready() > 0
}
