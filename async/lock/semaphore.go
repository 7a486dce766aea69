// Package lock coordinates the tasks of one loop. Everything here is first come, first served.
//
// Tasks need no lock to share data. They need one to keep others out of a stretch of code that awaits, and it must be
// one of these: a sync.Mutex held across an await freezes the loop.
//
// A constructor's ctx only names the loop. The methods are for that loop alone: elsewhere they fail with
// async.ErrOffLoop, as a panic where there is no error to return.
package lock

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/sched"
)

// permits is what a Semaphore and a Mutex are made of. A release hands its permit to the first waiter, and a newcomer
// queues behind every waiter, even one that is woken and has not run yet. So tasks take strict turns.
type permits struct {
	free    int
	woken   int // waiters that have been handed a permit and have not run
	waiters sched.WaitList
}

func (p *permits) tryAcquire() bool {
	if p.free == 0 || p.woken > 0 || !p.waiters.Empty() {
		return false
	}
	p.free--
	return true
}

func (p *permits) acquire(ctx context.Context, f *sched.Fiber, op string) error {
	if err := ctx.Err(); err != nil || p.tryAcquire() {
		return err
	}
	if err := f.Park(ctx, &p.waiters, op); err != nil {
		return err
	}
	p.woken--
	for p.handOver() { // those who queued behind this waiter may have had permits to spare
	}
	return nil
}

func (p *permits) release() {
	p.free++
	p.handOver()
}

func (p *permits) handOver() bool {
	if p.free == 0 || !p.waiters.WakeOne() {
		return false
	}
	p.free--
	p.woken++
	return true
}

// Semaphore limits how many tasks do something at once.
type Semaphore struct {
	loop    *sched.Loop
	permits permits
}

// NewSemaphore returns a semaphore with n permits. It panics if n is negative.
func NewSemaphore(ctx context.Context, n int) *Semaphore {
	if n < 0 {
		panic(fmt.Errorf("lock.NewSemaphore: the count is %d; pass 0 or more", n))
	}
	return &Semaphore{loop: sched.Of(ctx), permits: permits{free: n}}
}

// Acquire takes a permit, suspending the task until it is its turn. If ctx ends first, it returns ctx's error and takes
// nothing.
func (s *Semaphore) Acquire(ctx context.Context) error {
	const op = "lock.Semaphore.Acquire"
	f, err := s.loop.BeginOn(op)
	if err != nil {
		return err
	}
	return s.permits.acquire(ctx, f, op)
}

// TryAcquire takes a permit if one is free and nobody waits, and reports whether it did.
func (s *Semaphore) TryAcquire() bool {
	s.loop.MustHold("lock.Semaphore.TryAcquire")
	return s.permits.tryAcquire()
}

// Release adds a permit, which may make more than there were at first.
func (s *Semaphore) Release() {
	s.loop.MustHold("lock.Semaphore.Release")
	s.permits.release()
}
