package lock

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Barrier holds tasks until a fixed number have arrived, lets them go together, and starts over.
type Barrier struct {
	loop    *sched.Loop
	parties int
	waiters sched.WaitList
	waiting int // A cancelled waiter stops counting at once, not when its task resumes.
}

// NewBarrier returns a barrier for n tasks. It panics if n is less than 1.
func NewBarrier(ctx context.Context, n int) *Barrier {
	if n < 1 {
		panic(fmt.Errorf("lock.NewBarrier: the count is %d; pass 1 or more", n))
	}
	return &Barrier{loop: sched.Of(ctx), parties: n}
}

// Wait suspends the task until the others have arrived; the last to arrive does not suspend. If ctx ends first, Wait
// returns ctx's error and the task no longer counts: the barrier waits for another.
func (b *Barrier) Wait(ctx context.Context) error {
	const op = "lock.Barrier.Wait"
	f, err := b.loop.BeginOn(op)
	if err != nil {
		return err
	}
	if ctx == nil {
		return errs.NilContext(op)
	}
	if err := ctx.Err(); err != nil || b.releaseIfFull() {
		return err
	}
	counted := true
	leave := func() {
		if counted {
			counted = false
			b.waiting--
		}
	}
	b.waiting++
	_, err = f.ParkAny(ctx, []sched.Slot{{List: &b.waiters, OnGiveUp: leave}}, op)
	if err != nil {
		leave() // If ctx ended just before the task parked, it never was on the list.
	}
	return err
}

// releaseIfFull wakes every waiter if the caller is the last to arrive, and reports whether it is.
func (b *Barrier) releaseIfFull() bool {
	if b.waiting >= b.parties-1 {
		b.waiters.DropCancelled()
	}
	if b.waiting < b.parties-1 {
		return false
	}
	b.waiting = 0
	b.waiters.WakeAllDecided()
	return true
}
