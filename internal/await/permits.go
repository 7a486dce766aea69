package await

import (
	"context"
	"math"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Permits lets a number of tasks through at a time. It is what locks, and the turns at a socket, are made of, and belongs
// to the loop. The zero value has none.
//
// A release hands its permit to the first waiter, and a newcomer queues behind every waiter, even one that is woken and
// has not run yet. So tasks take strict turns.
type Permits struct {
	free    int
	woken   int // waiters that have been handed a permit and have not run
	waiters sched.WaitList
}

// NewPermits returns n free permits.
func NewPermits(n int) Permits { return Permits{free: n} }

// Available reports whether Acquire would not have to wait.
func (p *Permits) Available() bool { return p.free > 0 && p.woken == 0 && p.waiters.Empty() }

// TryAcquire takes a permit if one is Available, and reports whether it did.
func (p *Permits) TryAcquire() bool {
	if !p.Available() {
		return false
	}
	p.free--
	return true
}

// Acquire takes a permit for f's task, or returns ctx's error and takes nothing.
func (p *Permits) Acquire(ctx context.Context, f *sched.Fiber, op string) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	if err := ctx.Err(); err != nil || p.TryAcquire() {
		return err
	}
	if err := f.Park(ctx, &p.waiters, op); err != nil {
		return err
	}
	p.woken--
	for p.handOver() { // Those who queued behind this waiter may have had permits to spare.
	}
	return nil
}

// Release adds a permit. The count stops at the largest int, which no program can use up.
func (p *Permits) Release() {
	if p.free < math.MaxInt {
		p.free++
	}
	p.handOver()
}

func (p *Permits) handOver() bool {
	if p.free == 0 || !p.waiters.WakeOne() {
		return false
	}
	p.free--
	p.woken++
	return true
}
