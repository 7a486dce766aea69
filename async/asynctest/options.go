package asynctest

import (
	"fmt"

	"github.com/aio/aio/internal/choice"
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

// enable lets the seed of each run make choices of an opt-in kind.
type enable struct{ kind *choice.Kind }

func (e enable) apply(p *program) error {
	p.setUps = append(p.setUps, func(r *run) { r.sim.Choices.Enable(e.kind) })
	return nil
}
