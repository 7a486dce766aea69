package asynctest

import (
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/wire"
)

const defaultMaxSteps = 1_000_000

// Option configures Run or Explore. A bad one fails the test.
type Option struct{ setting setting }

// setting is what an Option does. Each option has a type of its own, which keeps options comparable.
type setting interface {
	// apply changes p before its first run. Its error names the option, the mistake and the cure.
	apply(p *program) error
}

// MaxSteps fails a run that has not ended after n steps, and lists its tasks. A step is one callback, one timer, or one
// task from an await to the next. Closing the loop afterwards gets n steps of its own. The default is 1,000,000, and a run
// that reaches it takes some seconds to explain.
//
// No count of steps ends a task that blocks or spins without awaiting, or a job that never returns. Those are for [Context],
// [Goroutines] or go test -timeout.
func MaxSteps(n int) Option { return Option{stepLimit(n)} }

type stepLimit int

func (n stepLimit) apply(p *program) error {
	if n < 1 {
		return fmt.Errorf("asynctest.MaxSteps: the limit is %d; pass 1 or more", n)
	}
	p.maxSteps = uint64(n)
	return nil
}

// MaxDelay lets a seed make time pass, by up to d at once. Choose d a little above the longest timeout that is to fire. Delays
// add up, so any timeout can then fire, and the test must accept that. A delay falls in one of these places:
//
//   - Before an await, or before a task starts or resumes. It holds up the task's process, whose tasks keep their order. On a
//     named host that is a Pause, and on the default host the whole loop stands still.
//   - Before a job's work, or before its result. It holds up that job and, in a pool that you made, those behind it.
//   - In a write, its last bytes, a handshake or a datagram. It holds up that direction of the connection, or that datagram.
//   - In a file call.
//
// Most delays are measured by the next timer, so they fit the program's timeouts at any scale. Half of the seeds take none, and
// the others up to one in four. None exceeds a year, none starts after a run's first century, and closing the loop takes none.
// No time passes between an await that did not suspend and the code after it.
//
// A loop that never falls idle takes time too, with or without a seed: 128 µs for its first 128 turns, and twice as much for
// each further 128, up to d. So a task may poll for another that sleeps. Without MaxDelay that ends at [MaxSteps].
func MaxDelay(d time.Duration) Option { return Option{delayLimit(d)} }

type delayLimit time.Duration

func (d delayLimit) apply(p *program) error {
	if d < 0 {
		return fmt.Errorf("asynctest.MaxDelay: %v is negative; pass the longest delay, or 0 for none", time.Duration(d))
	}
	p.maxDelay = time.Duration(d)
	return nil
}

// NetworkFaults lets a seed reset an open TCP connection just before or after a write or the stream's end arrives, and drop or
// duplicate a UDP datagram. After a reset both ends can read what had arrived, and then get ECONNRESET.
func NetworkFaults() Option { return Option{networkFaults{}} }

type networkFaults struct{}

func (networkFaults) apply(p *program) error {
	return errors.Join(enable{wire.Reset}.apply(p), enable{wire.Drop}.apply(p), enable{wire.Duplicate}.apply(p))
}

// enable lets the seed of each run make choices of an opt-in kind.
type enable struct{ kind *choice.Kind }

func (e enable) apply(p *program) error {
	p.setUps = append(p.setUps, func(r *run) { r.sim.Choices.Enable(e.kind) })
	return nil
}
