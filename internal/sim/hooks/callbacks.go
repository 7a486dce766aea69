package hooks

import (
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/turn"
)

// This file puts a plain callback on the host of the task, job or callback that has scheduled it.

// callersHost returns the incarnation that the calling goroutine works for, or nil.
func callersHost() *sim.Incarnation {
	l := sched.CallersLoop()
	if f := l.Caller(); f != nil {
		return sim.IncarnationOf(f.Task().Scope())
	}
	if h := Of(l); h != nil {
		return h.callbackHost
	}
	if job := sched.CurrentGoroutine().Job; job != nil {
		return sim.IncarnationOf(job.Context())
	}
	return nil
}

// PlaceCallback implements sched.CallbackPlacer. Any goroutine may call it.
func (h *Hooks) PlaceCallback(fn func()) func() {
	host := h.place.HostFor(callersHost())
	if host == nil {
		return fn
	}
	return func() {
		outer := h.callbackHost
		defer func() { h.callbackHost = outer }()
		h.callbackHost = host
		fn()
	}
}

// PlaceTimer implements sched.CallbackPlacer. Any goroutine may call it.
func (h *Hooks) PlaceTimer() func(*sched.Handle) turn.Callback {
	host := h.place.HostFor(callersHost())
	return func(handle *sched.Handle) turn.Callback {
		if host == nil {
			return handle
		}
		return &hostTimer{h, host, handle}
	}
}

// hostTimer is the timer of a callback on a named host. It waits for the end of a pause, and does not outlast a crash.
type hostTimer struct {
	hooks  *Hooks
	host   *sim.Incarnation
	handle *sched.Handle
}

func (t *hostTimer) Run() {
	switch {
	case t.host.Crashed():
		t.handle.Cancel()
	case !t.hooks.holds(&t.host.Host().Pause, t):
		t.handle.Run()
	}
}
