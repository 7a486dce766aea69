package introspect

import (
	"slices"
	"sync"
	"time"

	"github.com/aio/aio/internal/sched"
)

// maxStalls is how many stalls a loop remembers.
const maxStalls = 10

// Stall is a step that the watchdog reported, or that kept a snapshot waiting.
type Stall struct {
	ID    uint64 // its task's, or zero for a callback
	Name  string
	Began time.Time     // at the latest
	Held  time.Duration // at least
	Stack []byte        // in the runtime's format
	step  uint64
}

type history struct {
	mu     sync.Mutex
	stalls []Stall // Snapshots share it, so it is replaced and never changed.
}

var historyOf = sched.NewLocal[history]()

func recentStalls(l *sched.Loop) []Stall {
	h := historyOf.Of(l)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.stalls
}

// noteStall records that a step has held l, and returns the last few stalls, with that one first. A step that is seen
// again keeps its one entry.
func noteStall(l *sched.Loop, step uint64, task *sched.Task, held time.Duration, stack []byte) []Stall {
	seen := Stall{Name: callbackName, Began: time.Now().Add(-held), Held: held, Stack: stack, step: step}
	if task != nil {
		seen.ID, seen.Name = task.ID(), task.Title()
	}
	h := historyOf.Of(l)
	h.mu.Lock()
	defer h.mu.Unlock()
	earlier := h.stalls
	if len(earlier) > 0 && earlier[0].step == step {
		seen.Began, seen.Held = earlier[0].Began, max(held, earlier[0].Held)
		if stack == nil {
			seen.Stack = earlier[0].Stack
		}
		earlier = earlier[1:]
	}
	h.stalls = slices.Concat([]Stall{seen}, earlier[:min(len(earlier), maxStalls-1)])
	return h.stalls
}
