package async

import (
	"context"

	"github.com/aio/aio/internal/sched"
)

// Fault reports whether the code should act as if something had gone wrong, such as a database refusing a call. It is
// always false, except in a simulation with a seed: there it is true with the given chance, from 0 to 1. A failure's report
// lists, by name, the faults that it needs.
//
// It does not await, and any goroutine may call it. In a simulation, a chance outside 0 to 1 is a panic.
func Fault(ctx context.Context, name string, chance float64) bool {
	source, ok := sched.SuppliedIn[faultSource](ctx)
	return ok && source.Fault(ctx, name, chance)
}

// Sometimes states that a search of seeds should make cond true at least once, so that a test which never comes to its
// hard case does not pass in silence. asynctest.Explore fails if a name was reached but cond was never true, so call it
// outside the branch that cond leads to. asynctest.Run, AIO_SEED and AIO_SEEDS do not check it.
//
// It does nothing in production. It does not await, and any goroutine may call it.
func Sometimes(ctx context.Context, name string, cond bool) {
	if source, ok := sched.SuppliedIn[faultSource](ctx); ok {
		source.Sometimes(name, cond)
	}
}

// faultSource is supplied by a loop that injects faults, and keeps count of the cases that a test has come to.
type faultSource interface {
	Fault(ctx context.Context, name string, chance float64) bool
	Sometimes(name string, cond bool)
}
