package async

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// Sleep waits for d on the loop's clock. If ctx ends first, it returns ctx's error. With d <= 0, or a ctx that has
// already ended, it is Yield. It never returns early, and on an idle loop about a millisecond late.
func Sleep(ctx context.Context, d time.Duration) error { return await.Sleep(ctx, d) }

// Yield lets every task and callback that is ready run before this task goes on. It does so even if ctx has ended, and
// then returns ctx's error.
func Yield(ctx context.Context) error { return sched.Yield(ctx, "async.Yield") }

// Now returns the time on the clock of ctx's loop, which is virtual in a simulation. Without a loop it is time.Now.
func Now(ctx context.Context) time.Time {
	if l := sched.Of(ctx); l != nil {
		return l.Now()
	}
	return time.Now()
}

// Rand returns the random source of ctx's loop, which follows the seed in a simulation. It is not for secrets, and only
// the loop may use it: off the loop Rand panics with ErrOffLoop.
func Rand(ctx context.Context) *rand.Rand {
	l := sched.Of(ctx)
	l.MustBeOn("async.Rand")
	if supplied, ok := sched.Supplied[randomSource](l); ok {
		return supplied.Rand(ctx)
	}
	source := randOf.Of(l)
	if *source == nil {
		*source = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	}
	return *source
}

var randOf = sched.NewLocal[*rand.Rand]()

// randomSource is supplied by a loop whose random numbers follow a seed.
type randomSource interface {
	Rand(ctx context.Context) *rand.Rand
}
