package lock

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// Mutex lets one task at a time through a stretch of code that awaits. Like a sync.Mutex it is not re-entrant, and one
// task may unlock what another has locked.
type Mutex struct {
	loop   *sched.Loop
	permit await.Permits
	locked bool        // false while the lock is on its way to a woken waiter
	holder *sched.Task // nil if a plain callback locked it
}

// NewMutex returns an unlocked mutex.
func NewMutex(ctx context.Context) *Mutex {
	return &Mutex{loop: sched.Of(ctx), permit: await.NewPermits(1)}
}

// Lock locks m, suspending the task until it is its turn. If ctx ends first, it returns ctx's error and does not hold m.
func (m *Mutex) Lock(ctx context.Context) error {
	const op = "lock.Mutex.Lock"
	f, err := m.loop.BeginOn(op)
	if err != nil {
		return err
	}
	return m.lock(ctx, f, op)
}

func (m *Mutex) lock(ctx context.Context, f *sched.Fiber, op string) error {
	if err := m.permit.Acquire(ctx, f, op); err != nil {
		return err
	}
	m.locked, m.holder = true, f.Task()
	return nil
}

// TryLock locks m if it is free and nobody waits, and reports whether it did.
func (m *Mutex) TryLock() bool {
	m.loop.MustBeOn("lock.Mutex.TryLock")
	if !m.permit.TryAcquire() {
		return false
	}
	m.locked = true
	if f := m.loop.Running(); f != nil {
		m.holder = f.Task()
	}
	return true
}

// Unlock unlocks m. It panics if m is not locked.
func (m *Mutex) Unlock() {
	m.loop.MustBeOn("lock.Mutex.Unlock")
	if !m.locked {
		panic(errors.New("lock.Mutex.Unlock: the mutex is not locked; unlock once, and only after Lock has returned nil"))
	}
	m.locked, m.holder = false, nil
	m.permit.Release()
}
