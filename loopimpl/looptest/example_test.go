package looptest_test

import (
	"testing"

	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/looptest"
	"github.com/aio/aio/loopimpl/sim"
)

// counting is a decorator, the usual kind of loop to write.
type counting struct {
	loopimpl.Loop
	turns int
}

func (c *counting) RunOnce(wait bool) error {
	c.turns++
	return c.Loop.RunOnce(wait)
}

func ExampleRun() {
	// In a test file, this is func TestCounting(t *testing.T).
	_ = func(t *testing.T) {
		looptest.Run(t, func() loopimpl.Loop { return &counting{Loop: sim.New()} })
	}
}
