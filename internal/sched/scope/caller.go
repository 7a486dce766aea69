package scope

import (
	"context"
	"iter"
)

// OpenForCaller is Open for a task that stands for a call, whose caller may be off the loop.
//
// Most such tasks end without having waited, and then nobody needs to be told that ctx has ended: Err asks ctx itself. So the
// scope gets a root of its own, which listens to ctx only once something waits under it. That saves a call between two
// loops two thirds of its time.
func (t *Tree) OpenForCaller(ctx context.Context) *Scope {
	above := innermost(ctx)
	if above != nil && above.env.tree == t || above == nil && ctx.Done() == nil {
		return t.Open(ctx)
	}
	both := new(struct {
		root  ForeignRoot
		scope Scope
	})
	r, s := &both.root, &both.scope
	r.init(t, ctx)
	r.forCaller = true
	r.env.remember()
	r.env.foreign = r
	s.env, s.open.scope = &r.env, s
	s.insertUnder(&r.scope)
	return s
}

// arm comes before anything waits for the end of a scope under r, which may be nil.
func (r *ForeignRoot) arm() {
	if r != nil && !r.armed.Load() {
		r.armOnce()
	}
}

func (r *ForeignRoot) armOnce() {
	if r.armed.Swap(true) {
		return
	}
	t, done := r.env.tree, r.env.values.Done()
	t.mu.Lock()
	needed := done != nil && r.inUse()
	if needed {
		r.enter(done)
	}
	t.mu.Unlock()
	if needed {
		r.listen()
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
