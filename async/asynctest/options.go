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
// task from an await to the next. Closing the loop afterwards gets n steps of its own. The default is 1,000,000.
func MaxSteps(n int) Option { return Option{stepLimit(n)} }

type stepLimit int

func (n stepLimit) apply(p *program) error {
	if n < 1 {
		return fmt.Errorf("asynctest.MaxSteps: the limit is %d; pass 1 or more", n)
	}
	p.maxSteps = uint64(n)
	return nil
}

// MaxDelay lets a seed make time pass, by up to d at once: before any await, after one that has waited, while a job runs, and while a
// segment, a datagram or a file call is under way. Delays add up, and half of the seeds take none. A loop that never
// falls idle then takes time too, with or without a seed.
//
// Choose d a little above the longest timeout that is to fire. Any timeout can then fire, so the test must accept that.
func MaxDelay(d time.Duration) Option { return Option{delayLimit(d)} }

type delayLimit time.Duration

func (d delayLimit) apply(p *program) error {
	if d < 0 {
		return fmt.Errorf("asynctest.MaxDelay: %v is negative; pass the longest delay, or 0 for none", time.Duration(d))
	}
	p.maxDelay = time.Duration(d)
	return nil
}

// NetworkFaults lets a seed reset an open TCP connection as a write or its end crosses it, and drop or duplicate a UDP
// datagram. After a reset both ends can read what had arrived, and then get ECONNRESET.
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
