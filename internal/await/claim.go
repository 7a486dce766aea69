package await

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/sched"
)

// Claim is the body of a job that runs the user's function for a caller off the loop. The job and the caller race for it:
// either the function runs and the caller waits for it, or the caller leaves and the function never runs.
type Claim struct {
	Body  sched.Body
	taken atomic.Bool
}

// Call implements sched.Body.
func (c *Claim) Call(ctx context.Context) error {
	if c.taken.Swap(true) {
		return nil
	}
	return c.Body.Call(ctx)
}

// Join waits until r, the job's result, is done and returns nil. If ctx ends before the function has begun, it returns ctx's
// error instead. f is the caller's fiber.
func (c *Claim) Join(ctx context.Context, f *sched.Fiber, op string, r *sched.Result) error {
	err := ResultOffLoop(ctx, f, op, r)
	if err == nil || !c.taken.Swap(true) {
		return err
	}
	Join(f, op, r)
	return nil
}
