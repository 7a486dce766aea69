package sched

import (
	"context"

	"github.com/aio/aio/internal/turn"
)

// Shield is the outermost call of async.Shield on a task or a goroutine. Until it returns, closing spares the work that is done
// for it: its jobs, and the tasks that are part of aio's own calls. Any goroutine may call its methods.
type Shield struct{ returned Listeners }

// Running reports whether s has yet to return. A nil Shield has.
func (s *Shield) Running() bool { return s != nil && !s.returned.Fired() }

// ShieldOf returns the running Shield that the caller, whose fiber is f, is in or works for, or nil.
func ShieldOf(f *Fiber) *Shield {
	var s *Shield
	switch {
	case f == nil:
		s = CurrentGoroutine().Shield
	case f.shield != nil:
		return f.shield
	default:
		s = f.Task().Shield()
	}
	if !s.Running() {
		return nil
	}
	return s
}

// Shielded calls fn as the body of a Shield. f is the caller's fiber.
func Shielded(ctx context.Context, f *Fiber, fn func(context.Context) error) error {
	if ShieldOf(f) != nil {
		return fn(ctx)
	}
	s := new(Shield)
	defer s.returned.Fire()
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

// Shield returns the Spec.Shield of t.
func (t *Task) Shield() *Shield {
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
	if s := t.Shield(); s.Running() && t.kind != Proxy {
		s.returned.Add(&Listener{Notify: func(bool) { l.post(turn.Func(t.CancelForClose)) }})
		return
	}
	t.scope.End(LoopClosing).Run()
}
