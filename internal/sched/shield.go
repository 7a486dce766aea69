package sched

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/turn"
)

// Shield is a call of async.Shield on a goroutine, or the outermost in a task. Until it returns, closing spares the work that is done
// for it: its jobs, and the tasks that are part of aio's own calls. Any goroutine may call its methods.
type Shield struct {
	returned Listeners
	outer    atomic.Pointer[Shield] // the one that its task or job works for, which may return first or last
}

// Running reports whether s, or a Shield that it works for, has yet to return. A nil Shield has.
func (s *Shield) Running() bool { return s.running() != nil }

// running returns the innermost of those that has yet to return, or nil.
func (s *Shield) running() *Shield {
	for s != nil && s.returned.hasFired() {
		s = s.outer.Load()
	}
	return s
}

// end says that s has returned. It lets go of the others that have, so that a chain of shielded jobs does not grow.
func (s *Shield) end() {
	s.outer.Store(s.outer.Load().running())
	s.returned.fire()
}

// ShieldOf returns the running Shield that the caller, whose fiber is f, is in or works for, or nil.
func ShieldOf(f *Fiber) *Shield {
	var s *Shield
	switch {
	case f == nil:
		s = CurrentGoroutine().Shield
	case f.shield != nil:
		return f.shield
	default:
		s = f.Task().shield()
	}
	return s.running()
}

// Shielded calls fn as the body of a Shield. f is the caller's fiber.
func Shielded(ctx context.Context, f *Fiber, fn func(context.Context) error) error {
	if f != nil && f.shield != nil {
		return fn(ctx)
	}
	s := new(Shield)
	s.outer.Store(ShieldOf(f))
	defer s.end()
	if f != nil {
		f.shield = s
		defer func() { f.shield = nil }()
	} else {
		state := CurrentGoroutine()
		state.Shield = s
		defer SetGoroutine(SetGoroutine(&state))
	}
	return fn(ctx)
}

// shield returns the Spec.Shield of t.
func (t *Task) shield() *Shield {
	if t.info == nil {
		return nil
	}
	return t.info.shield
}

// CancelForClose ends t's ctx if closing has got to t's kind. If t works for a Shield, that happens once the Shield has returned.
func (t *Task) CancelForClose() {
	l := t.result.loop
	if !l.ClosingCancels(t.kind) {
		return
	}
	if s := t.shield().running(); s != nil && t.kind != Proxy {
		s.returned.Add(&Listener{Notify: func(bool) { l.post(turn.Func(t.CancelForClose)) }})
		return
	}
	t.scope.End(LoopClosing).Run()
}
