package lock

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// Semaphore limits how many tasks do something at once.
type Semaphore struct {
	loop    *sched.Loop
	permits await.Permits
}

// NewSemaphore returns a semaphore with n permits. It panics if n is negative.
func NewSemaphore(ctx context.Context, n int) *Semaphore {
	if n < 0 {
		panic(fmt.Errorf("lock.NewSemaphore: the count is %d; pass 0 or more", n))
	}
	return &Semaphore{loop: sched.Of(ctx), permits: await.NewPermits(n)}
}

// Acquire takes a permit, suspending the task until it is its turn. If ctx ends first, it returns ctx's error and takes
// nothing.
func (s *Semaphore) Acquire(ctx context.Context) error {
	const op = "lock.Semaphore.Acquire"
	f, err := s.loop.BeginOn(op)
	if err != nil {
		return err
	}
	return s.permits.Acquire(ctx, f, op)
}

// TryAcquire takes a permit if one is free and nobody waits, and reports whether it did.
func (s *Semaphore) TryAcquire() bool {
	s.loop.MustBeOn("lock.Semaphore.TryAcquire")
	return s.permits.TryAcquire()
}

// Release adds a permit, which may make more than there were at first.
func (s *Semaphore) Release() {
	s.loop.MustBeOn("lock.Semaphore.Release")
	s.permits.Release()
}
