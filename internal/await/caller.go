package await

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
)

// Caller is a task of any loop, or a goroutine, that gives a loop one of the user's functions to run and waits for its end.
//
// The caller and the work race to Claim the function: either that runs and the caller waits for it, or the caller leaves and it
// never runs.
type Caller struct {
	claimed atomic.Bool
	offLoop bool
	link    *callerLink // nil if the work's ctx leads to the caller without one

	// These are for a caller off the loop.
	woken sched.Signal
	node  container.Node[sched.Waiter]
}

// Join readies the zero Caller, whose fiber is f, to wait until l wakes q. It returns the ctx for the work, which l has not been
// given yet. Unless Join fails, the caller calls Leave when it has stopped waiting.
func (c *Caller) Join(ctx context.Context, f *sched.Fiber, l *sched.Loop, q *sched.WaitList, op string) (context.Context, error) {
	if f.Loop() != l {
		if f == nil { // A task is not under iter.Pull, and need not look in the table of goroutines that all loops share.
			if err := CheckReachable(l, op); err != nil {
				return nil, err
			}
		}
		c.offLoop, c.node.Value = true, c
		c.woken.Init(f)
		q.Add(&c.node)
	}
	ctx, c.link = linkCaller(ctx, f)
	return ctx, nil
}

// Wait waits until q, which Join was given, is woken and returns nil, or returns ctx's error. A task of q's loop waits only if q
// has yet to be woken.
func (c *Caller) Wait(ctx context.Context, f *sched.Fiber, q *sched.WaitList, op string) error {
	if c.offLoop {
		return Signal(ctx, f, op, &c.woken)
	}
	return f.Park(ctx, q, op)
}

// Leave says that the caller waits no more.
func (c *Caller) Leave() {
	if c.link != nil {
		c.link.ctx.Store(nil)
	}
}

// Claim reports true to the first that calls it. The work does so just before the user's function, which runs only if it is the
// first. Any goroutine may call it.
func (c *Caller) Claim() bool { return !c.claimed.Swap(true) }

// Wake implements sched.Waiter.
func (c *Caller) Wake(bool) bool {
	c.woken.Set()
	return true
}
