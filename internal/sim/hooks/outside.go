package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/turn"
)

// This file is how a simulated loop deals with what is outside it: goroutines, and the real system.

// HandleDeadlock implements runner.DeadlockHandler.
func (h *Hooks) HandleDeadlock(r *sched.Result) (why string, stuck bool) {
	var expected string
	loops := h.Loops()
	switch {
	case h.sim.Goroutines != nil: // In a bubble the loop has waited for the goroutines already.
		return "", true
	case r == nil:
		h.sim.WaitOutside(turn.Never)
		return "", false
	case slices.ContainsFunc(loops, h.waitsForOutside) || SimulationOf(r.Loop()) != h.sim:
		expected = "a Recv, a Send or a wait for another loop"
	case slices.ContainsFunc(loops, func(l *sched.Loop) bool { return l.Tree().AwaitsRealDeadline() }):
		expected = "the deadline of a standard context, which is on the real clock (use async.Timeout)"
	default:
		return h.deadlines.explainRefusal("no task can run and no timer is set"), true
	}
	why = fmt.Sprintf("no task can run, after %v of real time for %s", sim.Patience, expected)
	return h.deadlines.explainRefusal(why), !h.sim.WaitOutside(sim.Patience)
}

// waitsForOutside reports whether something outside the simulation may yet wake a task of l. Among several loops, a wait for
// another loop is taken to be for one of those.
func (h *Hooks) waitsForOutside(l *sched.Loop) bool {
	waits := await.OutsideWaitsOf(l)
	return waits.Blocked > 0 || waits.Signalled > 0 && !h.sim.SeveralLoops()
}

// WaitForGoroutine implements blocking.GoroutineWaiter. The wait is a job, which holds the virtual clock for the goroutine,
// and starts and ends at points that the seed decides. So the run replays.
func (h *Hooks) WaitForGoroutine(f *sched.Fiber, op string, start func(), woken <-chan struct{}) error {
	started, call := false, offload.Call{Op: op}
	_, err := call.Run(f.Context(), f.Loop(), f, sched.Proc(func(ctx context.Context) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		started = true
		start()
		select {
		case <-woken:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}))
	if !started {
		// The job was cancelled early. A goroutine that started now would race with the rest of the task's step.
		h.loop.QueueCallback(start)
	}
	return err
}

// AwaitTurn implements the sequencer of package web. Only a simulation that includes the goroutines can know when all have come.
func (h *Hooks) AwaitTurn(t *sched.Task, key string) {
	if h.sim.Goroutines == nil {
		return
	}
	released := make(chan struct{})
	request := &sim.Request{Class: sim.Opening, Name: key, Loop: h.stream, Work: turn.Func(func() { close(released) })}
	if t != nil {
		request.ID = t.ID()
	}
	h.sim.Goroutines.Submit(request)
	select {
	case <-released:
	case <-h.loop.Done():
	}
}

// RunsSentWorkSingly implements sched.Hooks. In a bubble the goroutines run after each callback until they block, so one
// callback that answered several of them would leave their order to Go's scheduler.
func (h *Hooks) RunsSentWorkSingly() bool { return h.sim.Goroutines != nil }

// ForeignEnded leaves the news to BeforeTurn, which looks at all foreign contexts in a fixed order. A loop that is not
// running gets it at once and in one piece, or a run that starts meanwhile could move the clock first.
//
// In a bubble the loop waits for the goroutine that brings the news, and so has nothing to look at.
func (h *Hooks) ForeignEnded(root *scope.ForeignRoot) {
	poll := turn.Func(func() { root.Poll() })
	switch {
	case h.loop.TryCall(poll):
	case h.sim.Goroutines != nil:
		h.sim.Goroutines.Submit(&sim.Request{Class: sim.ContextEnded, Loop: h.stream, ID: root.Serial(), Work: poll})
	default:
		h.sim.Waker.Wake()
	}
}

// Refuse implements sched.Sandbox.
func (h *Hooks) Refuse(op, cure string) error {
	return errs.Misuse(op, errors.ErrUnsupported, "this call would leave the simulation; "+cure)
}

// Escape implements sched.Sandbox.
func (h *Hooks) Escape(op, cure string) error { return h.fail(h.Refuse(op, cure)) }

// CheckWait implements await.WaitChecker.
func (h *Hooks) CheckWait(op string) error {
	if !h.sim.Inside() || h.loop.Caller() != nil {
		return nil
	}
	return h.fail(errs.Misuse(op, errs.ErrNotInTask,
		"a simulation runs one loop at a time, so a plain callback cannot wait for another; make the call in a task"))
}

// fail returns err. If the caller is on one of the simulation's loops, it also reports err with the caller's line.
func (h *Hooks) fail(err error) error {
	if h.sim.Inside() {
		h.first.loop.Report(fmt.Errorf("the call%s failed: %w", callsite.Here().At(), err))
	}
	return err
}
