package lock

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// RWMutex is held by one writer, or by any number of readers. Tasks get it in the order in which they came, and readers
// that are next to each other in that order get it together, so neither side starves.
//
// It is not re-entrant: a task that calls RLock twice deadlocks if a writer comes in between. One task may unlock what
// another has locked.
type RWMutex struct {
	loop     *sched.Loop
	requests container.List[*request] // those that wait, oldest first
	granted  holders                  // It counts the tasks that have been woken with the lock, too.
	held     holders
}

// holders counts who has an RWMutex.
type holders struct{ readers, writers int }

var oneReader, oneWriter = holders{readers: 1}, holders{writers: 1}

func (h *holders) add(more holders) {
	h.readers += more.readers
	h.writers += more.writers
}

func (h *holders) remove(fewer holders) { h.add(holders{-fewer.readers, -fewer.writers}) }

// admit reports whether who can join h.
func (h *holders) admit(who holders) bool {
	return h.writers == 0 && (who.writers == 0 || h.readers == 0)
}

// request is a task that waits for an RWMutex.
type request struct {
	node   container.Node[*request]
	who    holders
	waiter sched.WaitList // It is empty once the task has been cancelled.
}

// NewRWMutex returns an unlocked RWMutex.
func NewRWMutex(ctx context.Context) *RWMutex { return &RWMutex{loop: sched.Of(ctx)} }

// Lock locks m for writing, suspending the task until it is its turn. If ctx ends first, it returns ctx's error and does
// not hold m, and the readers that waited only for it go on.
func (m *RWMutex) Lock(ctx context.Context) error { return m.lock(ctx, "lock.RWMutex.Lock", oneWriter) }

// RLock locks m for reading, suspending the task while a writer holds m or waits for it. If ctx ends first, it returns
// ctx's error and does not hold m.
func (m *RWMutex) RLock(ctx context.Context) error {
	return m.lock(ctx, "lock.RWMutex.RLock", oneReader)
}

func (m *RWMutex) lock(ctx context.Context, op string, who holders) error {
	f, err := m.loop.BeginOn(op)
	if err != nil {
		return err
	}
	if ctx == nil {
		return errs.NilContext(op)
	}
	if err := ctx.Err(); err != nil || m.try(who) {
		return err
	}
	r := &request{who: who}
	r.node.Value = r
	m.requests.PushBack(&r.node)
	if err := f.Park(ctx, &r.waiter, op); err != nil {
		m.requests.Remove(&r.node)
		m.grant()
		return err
	}
	m.held.add(who)
	return nil
}

// TryLock locks m for writing if it is free and nobody waits, and reports whether it did.
func (m *RWMutex) TryLock() bool {
	m.loop.MustBeOn("lock.RWMutex.TryLock")
	return m.try(oneWriter)
}

// TryRLock locks m for reading if no writer holds it or waits for it, and reports whether it did.
func (m *RWMutex) TryRLock() bool {
	m.loop.MustBeOn("lock.RWMutex.TryRLock")
	return m.try(oneReader)
}

func (m *RWMutex) try(who holders) bool {
	m.grant() // A writer that has been cancelled, and has not run yet, keeps nobody out.
	if !m.requests.Empty() || !m.granted.admit(who) {
		return false
	}
	m.granted.add(who)
	m.held.add(who)
	return true
}

// Unlock undoes Lock. It panics if no writer holds m.
func (m *RWMutex) Unlock() {
	m.loop.MustBeOn("lock.RWMutex.Unlock")
	if m.held.writers == 0 {
		panic(errors.New("lock.RWMutex.Unlock: no writer holds the mutex; unlock once, and only after Lock has returned nil"))
	}
	m.release(oneWriter)
}

// RUnlock undoes one RLock. It panics if no reader holds m.
func (m *RWMutex) RUnlock() {
	m.loop.MustBeOn("lock.RWMutex.RUnlock")
	if m.held.readers == 0 {
		panic(errors.New("lock.RWMutex.RUnlock: no reader holds the mutex; unlock once, and only after RLock has returned nil"))
	}
	m.release(oneReader)
}

func (m *RWMutex) release(who holders) {
	m.held.remove(who)
	m.granted.remove(who)
	m.grant()
}

// grant hands m to the oldest requests, as far as they can have it now.
func (m *RWMutex) grant() {
	for !m.requests.Empty() {
		r := m.requests.Front().Value
		if !r.waiter.Empty() && !m.granted.admit(r.who) {
			return
		}
		m.requests.Remove(&r.node)
		if r.waiter.WakeOne() {
			m.granted.add(r.who)
		}
	}
}
