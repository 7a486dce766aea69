package await

import (
	"context"
	"sync"

	"github.com/aio/aio/internal/sched"
)

// call is the state that a caller shares with the loop. proxy.go has its invariants.
type call struct {
	over sched.Signal // set once the call has finished or been withdrawn

	mu        sync.Mutex
	active    bool
	kept      bool // It has had an effect, and stays active.
	leaving   bool // The caller waits to withdraw it.
	withdrawn bool
	finished  bool
}

// activate reports false if the call has been withdrawn.
func (c *call) activate() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active = !c.withdrawn
	return c.active
}

func (c *call) keep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = true
}

func (c *call) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.kept {
		c.active = false
		c.withdrawIfIdle()
	}
}

func (c *call) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.withdrawn {
		c.finished = true
		c.over.Set()
	}
}

// withdrawIfIdle runs under mu.
func (c *call) withdrawIfIdle() {
	if c.leaving && !c.active && !c.withdrawn && !c.finished {
		c.withdrawn = true
		c.over.Set()
	}
}

// withdraw waits until the call is idle or has finished, and reports whether it has withdrawn it. f is the caller's fiber.
func (c *call) withdraw(f *sched.Fiber, op string) bool {
	c.mu.Lock()
	c.leaving = true
	c.withdrawIfIdle()
	c.mu.Unlock()
	_ = Signal(context.Background(), f, op, &c.over)
	return c.withdrawn
}
