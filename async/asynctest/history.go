package asynctest

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// step is how one task's turn on the loop ended or, without a task, something else that happened.
type step struct {
	n          int // its place in the history
	at         time.Duration
	task       *sched.Task
	op         string // the call that suspended it; empty if it ended
	site       *callsite.Site
	err        error
	yielded    bool // the seed made op yield first
	failedTest bool
	event      string // what happened, if there is no task
	message    bool   // The event is traffic, which only a trace shows.
}

func (s step) who() string {
	switch {
	case s.task != nil:
		return s.task.Label()
	case s.message:
		return "-"
	}
	return "*"
}

func (s step) String() string {
	_, panicked := errors.AsType[*loopimpl.PanicError](s.err)
	switch {
	case s.task == nil:
		return s.event
	case s.failedTest:
		return "fails the test" + s.site.At()
	case s.yielded:
		return "yields before " + s.op + s.site.At()
	case s.op != "":
		return "waits in " + s.op + s.site.At()
	case s.err == nil:
		return "returns"
	case panicked:
		return "panics" + s.site.At()
	case s.task.Result().Cancelled():
		return "ends, cancelled"
	}
	return "fails: " + firstLine(fmt.Sprint(s.err))
}

// How many steps a report shows: at the end, and before and from each departure.
const lastSteps, stepsBefore, stepsFrom = 20, 2, 4

// history is the steps of a run that a report may need. Any goroutine may add to it, since any may meet a fault.
type history struct {
	keepAll bool

	mu        sync.Mutex
	ring      [lastSteps]step
	count     int
	taskSteps int    // how many of count are tasks' steps
	kept      []step // all of them under keepAll, and otherwise those around the marks
	keepUntil int
	ended     bool
}

func (h *history) add(s step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		return
	}
	s.n = h.count
	if h.keepAll || s.n < h.keepUntil {
		h.kept = append(h.kept, s)
	}
	if s.message {
		return
	}
	h.ring[s.n%lastSteps] = s
	h.count++
	if s.task != nil {
		h.taskSteps++
	}
}

// mark keeps the steps around the next one, and returns that one's place.
func (h *history) mark() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := max(h.count-stepsBefore, h.keepUntil); n < h.count && !h.keepAll; n++ {
		h.kept = append(h.kept, h.ring[n%lastSteps])
	}
	h.keepUntil = h.count + stepsFrom
	return h.count
}

// end makes h ignore further steps.
func (h *history) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
}

// last returns the latest steps, oldest first.
func (h *history) last() (steps []step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := max(h.count-lastSteps, 0); n < h.count; n++ {
		steps = append(steps, h.ring[n%lastSteps])
	}
	return steps
}

// around returns the steps near the given marks, apart from those that last returns. h has ended.
func (h *history) around(marks []int) (steps []step) {
	near := map[int]bool{}
	for _, mark := range marks {
		for n := mark - stepsBefore; n < min(mark+stepsFrom, h.count-lastSteps); n++ {
			near[n] = true
		}
	}
	for _, s := range h.kept {
		if near[s.n] && !s.message {
			steps = append(steps, s)
		}
	}
	return steps
}
