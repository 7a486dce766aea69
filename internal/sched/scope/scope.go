// Package scope is the cancellation tree of one loop. A Scope is a node of the tree and a context.Context.
//
// Invariants:
//   - Tree.mu guards the tree's shape and every change of a scope's state, so any goroutine may open or cancel one.
//   - Only live scopes are in the tree. A scope ends once, and its first cause stays.
//   - A scope's watchers belong to the loop. Ending a scope yields a Batch, which the loop delivers.
//   - Nothing calls a foreign context while it holds Tree.mu, since that context may be derived from a scope.
package scope

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
)

// Scope is a cancellable context whose end the loop hears of without a channel or a goroutine. Users keep contexts,
// so a Scope is never reused.
type Scope struct {
	env         *env
	reason      atomic.Pointer[Reason]   // nil while live
	standard    atomic.Pointer[standard] // nil until the first Done
	open, close mark
	watchers    container.List[Watcher]
	tiedTo      *Scope // the parent, if s is live and may not outlive it; see Retire
	ties        int    // how many scopes are tied to s
}

// Watcher is told, on the loop, that a scope has ended.
type Watcher interface{ ScopeEnded() }

type scopeKey struct{}

// Tree returns the tree that s belongs to.
func (s *Scope) Tree() *Tree { return s.env.tree }

// Err implements context.Context. It looks at the clock and at the foreign context above s itself, so it is right even
// while the loop is held up.
func (s *Scope) Err() error {
	// This is Ended, written out to spare every await under a foreign context a call.
	if e := s.env; s.reason.Load() == nil && (!e.foreign.contextEnded() || !e.foreign.Poll()) {
		if e.deadline == nil || !e.deadline.passed(new(moment)) {
			return nil
		}
		e.deadline.Scope.Cancel(Expired)
		s.Cancel(Expired) // Another goroutine may be halfway through that, and not have reached s.
	}
	if std := s.standard.Load(); std != nil {
		<-std.done // The channel is about to close, and must not lag behind Err.
	}
	return s.reason.Load().err
}

// Quiet reports whether s is live, with neither a clock nor a foreign context to ask. Unlike Err, it is inlined.
func (s *Scope) Quiet() bool {
	return s.reason.Load() == nil && s.env.foreign == nil && s.env.deadline == nil
}

// Ended is like Err() != nil, but leaves a deadline to its timer and so reads no clock.
func (s *Scope) Ended() bool {
	return s.reason.Load() != nil || s.env.foreign.contextEnded() && s.env.foreign.Poll()
}

// Reason returns why s has ended, or nil. The caller has just called Err.
func (s *Scope) Reason() *Reason { return s.reason.Load() }

// EndsUnseen reports whether ctx can end without its loop being told in the same call.
func EndsUnseen(ctx context.Context) bool {
	if s, ok := ctx.(*Scope); ok {
		return s.env.foreign != nil
	}
	return ctx.Done() != nil
}

// Done implements context.Context.
func (s *Scope) Done() <-chan struct{} {
	std := s.standard.Load()
	if std == nil {
		s.env.foreign.arm()
		std = s.buildStandard()
	}
	_ = s.Err() // This notices a deadline that has passed, or a foreign context that has ended.
	return std.done
}

// Value implements context.Context.
func (s *Scope) Value(key any) any {
	switch key.(type) {
	case scopeKey:
		return s
	case treeKey:
		return s.env.tree
	}
	// The context package finds a cause, and a parent to hook a child to, under a private key. Only a standard context
	// can answer that, and the two below know no other key.
	if std := s.standard.Load(); std != nil {
		if v := std.ctx.Value(key); v != nil {
			return v
		}
	} else if reason := s.reason.Load(); reason != nil {
		if v := reason.std.Value(key); v != nil {
			return v
		}
	}
	return s.env.value(key)
}

// String keeps fmt from reading the fields, which other goroutines may be changing.
func (s *Scope) String() string { return "aio.Context" }

// Watch has n.Value told when s ends. The caller is on the loop, and has just seen Err return nil.
func (s *Scope) Watch(n *container.Node[Watcher]) {
	s.env.foreign.arm()
	s.watchers.PushBack(n)
}

// Unwatch undoes Watch, if that has not fired.
func (s *Scope) Unwatch(n *container.Node[Watcher]) { s.watchers.Remove(n) }

// Cancel ends s and everything under it, from any goroutine.
func (s *Scope) Cancel(reason *Reason) {
	if !s.Ended() {
		s.env.tree.deliver(func() Batch { return s.End(reason) })
	}
}
