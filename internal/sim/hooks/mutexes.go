package hooks

import (
	"runtime"
	"strings"
)

// httputil.ReverseProxy holds a sync.Mutex across each write of a streamed response, and a timer's goroutine takes that mutex
// to flush. A bubble's clock stops for good if the timer fires meanwhile. So the simulation adds no time of its own, anywhere,
// from the start of such a write until the task's next awaiting call.
const lockedWrite = "net/http/httputil.(*maxLatencyWriter).Write"

// noteMutex is called in the task of state, as the awaiting call op begins.
func (h *Hooks) noteMutex(state *task, op string) {
	mayBeHeldUp := h.sim.Goroutines != nil && (h.sim.Delays.Limit() > 0 || state.host != nil)
	writes := mayBeHeldUp && (strings.Contains(op, "Write") || strings.Contains(op, "Flush"))
	h.setUnderMutex(state, writes && calledBy(lockedWrite))
}

func (h *Hooks) setUnderMutex(state *task, under bool) {
	switch {
	case under && !state.underMutex:
		h.sim.Delays.Suspend()
	case state.underMutex && !under:
		h.sim.Delays.Resume()
	}
	state.underMutex = under
}

// calledBy reports whether the caller's stack has a function, which is never inlined.
func calledBy(function string) bool {
	var pcs [48]uintptr
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		if runtime.FuncForPC(pc-1).Name() == function {
			return true
		}
	}
	return false
}
