package scope

import (
	"context"
	"sync/atomic"
	"time"
)

// standard is a cancel context of package context that ends with a scope. Scope.Done returns its channel and Scope.Value reaches
// it, so the context package hooks children straight to it and cancels them in the same call.
//
// An AfterFunc method on Scope would not do: one context.WithValue hides it, and children then cancel late, from a
// goroutine each.
type standard struct {
	ctx     context.Context
	cancel  context.CancelFunc // It is never called, because the trigger ends ctx.
	done    <-chan struct{}
	trigger trigger
	expiry  *time.Timer // closes done on time while a step holds the loop
}

// trigger is the private parent of a standard context. A cancel function can only say Canceled; a parent passes on any error.
type trigger struct {
	reason atomic.Pointer[Reason]
	pass   func()
}

// neverClosed only tells the context package that a trigger can end. Nothing waits on it.
var neverClosed = make(chan struct{})

func (*trigger) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*trigger) Done() <-chan struct{}       { return neverClosed }

func (t *trigger) Err() error {
	if reason := t.reason.Load(); reason != nil {
		return reason.err
	}
	return nil
}

func (t *trigger) Value(key any) any {
	if reason := t.reason.Load(); reason != nil {
		return reason.std.Value(key)
	}
	return nil
}

// AfterFunc is how the context package asks a parent of an unknown type to pass its end on.
func (t *trigger) AfterFunc(pass func()) (stop func() bool) {
	t.pass = pass
	return func() bool { return false }
}

func (s *Scope) buildStandard() *standard {
	t := s.env.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if std := s.standard.Load(); std != nil {
		return std
	}
	std := new(standard)
	std.ctx, std.cancel = context.WithCancel(&std.trigger)
	std.done = std.ctx.Done()
	if reason := s.reason.Load(); reason != nil {
		std.fire(reason)
	} else if d := s.env.deadline; d != nil && !t.clock.Virtual {
		std.expiry = time.AfterFunc(d.timerDelay(), func() { _ = s.Err() })
	}
	s.standard.Store(std)
	return std
}

// fire runs under Tree.mu.
func (std *standard) fire(reason *Reason) {
	std.trigger.reason.Store(reason)
	std.trigger.pass()
	if std.expiry != nil {
		std.expiry.Stop()
	}
}
