package lock

import (
	"context"
	"errors"
	"fmt"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Cond lets tasks wait for a change in what a Mutex guards.
type Cond struct {
	loop    *sched.Loop
	mutex   *Mutex
	waiters sched.WaitList
}

// NewCond returns a condition on m. It panics if m is nil.
func NewCond(m *Mutex) *Cond {
	if m == nil {
		panic(errors.New("lock.NewCond: the mutex is nil; pass one from lock.NewMutex"))
	}
	return &Cond{loop: m.loop, mutex: m}
}

// Wait unlocks the mutex, which this task must have locked, suspends the task until Signal or Broadcast, and locks it
// again. If ctx ends first, Wait returns ctx's error and uses up no signal. Even then it returns holding the lock, however
// long that takes.
func (c *Cond) Wait(ctx context.Context) error {
	const op = "lock.Cond.Wait"
	m := c.mutex
	f, err := c.loop.BeginOn(op)
	if err != nil {
		return err
	}
	if ctx == nil {
		return errs.NilContext(op)
	}
	if !m.locked || m.holder != nil && m.holder != f.Task() {
		return fmt.Errorf("%s: this task does not hold the lock; call Lock on the mutex first", op)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.Unlock()
	err = f.Park(ctx, &c.waiters, op)
	_ = m.lock(context.Background(), f, op) // That context never ends.
	return err
}

// Signal wakes the task that has waited longest, if any. The caller need not hold the lock.
func (c *Cond) Signal() {
	c.loop.MustBeOn("lock.Cond.Signal")
	c.waiters.WakeOne()
}

// Broadcast wakes every waiting task. The caller need not hold the lock.
func (c *Cond) Broadcast() {
	c.loop.MustBeOn("lock.Cond.Broadcast")
	c.waiters.WakeAll()
}
