package looptest_test

import (
	"sync/atomic"
	"testing"

	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/looptest"
	"github.com/aio/aio/loopimpl/sim"
)

// counting is a decorator, the usual kind of loop to write.
type counting struct {
	loopimpl.Loop
	turns *atomic.Int64
}

func (c counting) RunOnce(wait bool) error {
	c.turns.Add(1)
	return c.Loop.RunOnce(wait)
}

// This is a test and not an Example, because Run needs a *testing.T.
func TestCounting(t *testing.T) {
	var turns atomic.Int64
	looptest.Run(t, func() loopimpl.Loop { return counting{sim.New(), &turns} })
	if turns.Load() == 0 {
		t.Error("no check has run a turn of the loop under test")
	}
}
