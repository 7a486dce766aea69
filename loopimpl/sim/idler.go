package sim

import (
	"time"

	"github.com/aio/aio/internal/choice"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

const maxLatenessMicros = int(turn.MaxLateness / time.Microsecond)

// virtualIdler is the turn.Idler of a clock that jumps. Jobs come before time: the clock moves only when none is left
// that the loop is willing to wait for.
type virtualIdler struct {
	sim   *simcap.Simulation
	jumps uint64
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
	if v.collect() || v.sim.Jobs.CompleteOne(true) {
		return nil
	}
	at, timer := v.sim.Core.NextTimer()
	switch {
	case at != turn.Never:
		v.jump(at, timer)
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

// jump moves the clock to a timer, or a little past it.
func (v *virtualIdler) jump(at time.Duration, timer turn.Callback) {
	if _, punctual := timer.(simcap.Punctual); punctual {
		v.sim.Core.Clock.Jump(at)
		return
	}
	v.jumps++
	late := v.sim.Choices.Choose(choice.Point{Kind: choice.Lateness, N: v.jumps}, maxLatenessMicros+1, timer)
	v.sim.Core.Clock.Jump(min(turn.After(at, time.Duration(late)*time.Microsecond), turn.Never-1))
}
