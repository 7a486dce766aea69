package hooks

import (
	"errors"

	"github.com/aio/aio/internal/errs"
)

// This file is what the HTTP server on the loop asks of a simulation.

// MaxUnsent is how much output is kept for a writer that must not wait, because it may hold a mutex.
const MaxUnsent = 16 << 20

// WriteAhead returns how much a server is to buffer before it suspends a writer. A goroutine that waits for a mutex stops the
// clock of a synctest bubble, so a task that is suspended while it holds that mutex would never resume.
func (h *Hooks) WriteAhead() int {
	if h.sim.Goroutines == nil {
		return 0
	}
	return MaxUnsent
}

// NeedGoroutines returns an error unless the simulation includes goroutines, which the call op needs for the given reason.
func (h *Hooks) NeedGoroutines(op, reason string) error {
	if h.sim.Goroutines != nil {
		return nil
	}
	return errs.Misuse(op, errors.ErrUnsupported, reason+"; run the test with asynctest.Goroutines")
}
