package introspect

import (
	"bytes"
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

// partialSnapshot describes a loop that has not answered r, for a caller that has waited since began. It returns nil if
// the loop moves on before the running step is known.
func (r *request) partialSnapshot(detail Detail, began time.Time) *Snapshot {
	l := r.loop
	s := newSnapshot(l)
	s.Partial = true
	if detail == CountsOnly {
		return s
	}
	f, inStep, step := l.Current(), l.Watchdog().InStep(), l.Watchdog().StepNumber()
	var task *sched.Task
	if f != nil {
		task = f.Task()
	}
	held := max(time.Since(r.made), l.Watchdog().Held())
	if !r.pending() { // Otherwise this might blame an innocent step.
		return nil
	}
	if f == nil || !inStep || task == nil && !f.RunsCallbacks() { // In the last case, its task has just ended.
		return s
	}
	limit := callsite.MaxDumpedUnasked
	if detail == WithStacks {
		limit = callsite.MaxDumped
	}
	s.records, s.runningStack, s.Held = []record{{task: task, state: sched.Running}}, r.stackOf(f, limit, began), held
	s.Stalls = noteStall(l, step, task, held, s.runningStack)
	return s
}

// stackOf returns the stack of f in the step that keeps r waiting, as it was at some time after began unless collecting
// it is costly. It is nil if the step has ended first.
func (r *request) stackOf(f *sched.Fiber, limit int, began time.Time) []byte {
	c := &r.stalled
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit < limit || c.freshUntil.Before(began) {
		start := time.Now()
		if stack := r.collectStack(f, limit); stack != nil {
			c.stack, c.limit = stack, limit
		}
		c.freshUntil = time.Now().Add(stackReuse * time.Since(start))
	}
	return c.stack
}

// collectStack holds the mutex without which the loop cannot answer r, and so cannot begin another step. With many
// goroutines, the step often ends just as the world starts again, and its stack is right all the same.
func (r *request) collectStack(f *sched.Fiber, limit int) []byte {
	all := requestsOf.Of(r.loop)
	all.mu.Lock()
	if all.next != r {
		all.mu.Unlock()
		return nil
	}
	dump := callsite.TakeDump(limit)
	ended := !r.loop.Watchdog().InStep() || r.loop.Current() != f
	all.mu.Unlock()
	stack := indexStacks(dump).Of(f)
	if ended && inScheduler(stack) {
		return nil
	}
	return bytes.Clone(stack)
}

// inScheduler reports whether a stack is in aio's own code, or in what that uses to switch and to wait.
func inScheduler(stack []byte) bool {
	for frame := range callsite.Frames(stack) {
		if frame.Internal() {
			return true
		}
		if frame.UsersLine() != "" {
			break
		}
	}
	return false
}
