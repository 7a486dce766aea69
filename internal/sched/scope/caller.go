package scope

import (
	"context"
	"iter"
)

// This file opens the scopes of tasks that are started from off the loop, and so mostly under a foreign context.
//
// Most such tasks end without having waited, and then nobody needs to be told that the context has ended: Err asks it. So each
// gets a root of its own, which takes no lock, and goes under the context's shared root only once something waits. That halves
// the time of a call from a goroutine.

// OpenForCaller is Open for a task that stands for a call, whose caller may be off the loop.
func (t *Tree) OpenForCaller(ctx context.Context) *Scope {
	if !t.isForeign(ctx) {
		return t.Open(ctx)
	}
	return t.openUnarmed(ctx, true)
}

// OpenFromOutside is OpenLoose for a task that is started from off the loop.
func (t *Tree) OpenFromOutside(ctx context.Context) *Scope {
	if !t.isForeign(ctx) || ctx.Done() == nil {
		return t.OpenLoose(ctx)
	}
	return t.openUnarmed(ctx, false)
}

// isForeign reports whether ctx comes from another loop's scope, or else from none and can end.
func (t *Tree) isForeign(ctx context.Context) bool {
	if above := innermost(ctx); above != nil {
		return above.env.tree != t
	}
	return ctx.Done() != nil
}

func (t *Tree) openUnarmed(ctx context.Context, forCaller bool) *Scope {
	both := new(struct {
		root  ForeignRoot
		scope Scope
	})
	r, s := &both.root, &both.scope
	r.init(t, ctx)
	r.unarmed.Store(true)
	r.forCaller = forCaller
	r.env.remember()
	r.env.foreign = r
	s.env, s.open.scope = &r.env, s
	s.insertUnder(&r.scope)
	return s
}

// arm comes before anything waits for the end of a scope under r, which may be nil.
func (r *ForeignRoot) arm() {
	if r != nil && r.unarmed.Load() {
		r.joinSharedRoot()
	}
}

func (r *ForeignRoot) joinSharedRoot() {
	t, ctx := r.env.tree, r.env.values
	done := ctx.Done()
	if !r.unarmed.Swap(false) || done == nil {
		return
	}
	t.mu.Lock()
	if !r.inUse() {
		t.mu.Unlock()
		return
	}
	shared, known := t.rootOf(ctx, done)
	r.shared = shared
	shared.scope.adopt(&r.scope)
	t.mu.Unlock()
	if !known {
		shared.listen()
	}
}

// innermost returns the scope that ctx is, or is derived from, or nil.
func innermost(ctx context.Context) *Scope {
	s, ok := ctx.(*Scope)
	if !ok {
		s, _ = ctx.Value(scopeKey{}).(*Scope)
	}
	return s
}

// SharesCallers reports whether ctx comes from a scope of s's loop, and a scope that is opened under ctx has the same Callers as s.
func (s *Scope) SharesCallers(ctx context.Context) bool {
	other := innermost(ctx)
	if other == nil || other.env.tree != s.env.tree || other.env.foreign != s.env.foreign {
		return false
	}
	// A scope under a detached ctx has no foreign root, and so no Callers.
	_, isScope := ctx.(*Scope)
	return isScope || s.env.foreign == nil || ctx.Done() != nil
}

// Callers yields the trees of the other loops whose calls ctx works for, the nearest first.
func Callers(ctx context.Context) iter.Seq[*Tree] {
	return func(yield func(*Tree) bool) {
		for s := innermost(ctx); s != nil && s.env.foreign != nil; {
			root, tree := s.env.foreign, s.env.tree
			s = innermost(root.env.values)
			if s != nil && s.env.tree != tree && (!root.forCaller || !yield(s.env.tree)) {
				return
			}
		}
	}
}
