package introspect

import (
	"sync"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
)

// stackReuse is for how many times its cost the stack of a stalled step is used again, since each one stops the world.
const stackReuse = 100

// stackCache keeps the stack of the step that keeps a request waiting.
type stackCache struct {
	mu         sync.Mutex // It is held while the world is stopped.
	stack      []byte
	limit      int // on the goroutines, when the stack was collected
	freshUntil time.Time
}

// partialSnapshot describes a loop that has not answered r, for a caller that has waited since began.
func (r *request) partialSnapshot(detail Detail, began time.Time) *Snapshot {
	l := r.loop
	s := newSnapshot(l)
	s.Partial = true
	f := l.Current()
	if detail == CountsOnly || f == nil || !l.Watchdog().InStep() {
		return s
	}
	running := record{task: f.Task(), state: sched.Running}
	if running.task == nil && !f.RunsCallbacks() { // Its task has just ended.
		return s
	}
	limit := callsite.MaxDumpedUnasked
	if detail == WithStacks {
		limit = callsite.MaxDumped
	}
	held := max(time.Since(r.made), l.Watchdog().Held())
	stack := r.stalled.stackOf(f, limit, began)
	if r.pending() { // Otherwise the step has ended, and this might blame an innocent one.
		s.records, s.runningStack, s.Held = []record{running}, stack, held
	}
	return s
}

// stackOf returns the stack of f, as it was at some time after began unless collecting it is costly.
func (c *stackCache) stackOf(f *sched.Fiber, limit int, began time.Time) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit < limit || c.freshUntil.Before(began) {
		start := time.Now()
		c.stack, c.limit = stackOf(f, limit), limit
		c.freshUntil = time.Now().Add(stackReuse * time.Since(start))
	}
	return c.stack
}
