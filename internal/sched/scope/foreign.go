package scope

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
)

// ForeignRoot stands for a foreign context: one that can end, and is not a scope of this tree. All scopes under one Done
// channel share a root, and so one context.AfterFunc, which goes when the last of them does.
type ForeignRoot struct {
	scope  Scope
	env    env
	done   <-chan struct{}
	node   container.Node[*ForeignRoot]
	serial uint64
	stop   func() bool

	// These are for a root that serves one task; see caller.go.
	unarmed   atomic.Bool
	forCaller bool
	shared    *ForeignRoot // the root that it is under, once it is armed
}

// ForeignDone returns the Done channel of the foreign context above s, or nil if there is none.
func (s *Scope) ForeignDone() <-chan struct{} {
	if s.env.foreign == nil {
		return nil
	}
	return s.env.foreign.env.values.Done()
}

// Serial numbers the roots of a tree in the order of their creation.
func (r *ForeignRoot) Serial() uint64 { return r.serial }

func (t *Tree) attachForeign(s *Scope, ctx context.Context, p *placement) {
	done := ctx.Done()
	if done == nil {
		s.inherit(t.detachedEnv(ctx), p)
		s.makeRoot()
		return
	}
	e := t.newEnv(ctx)
	if ctx.Err() != nil {
		s.inherit(e, p)
		s.reason.Store(ReasonOf(ctx))
		return
	}
	t.mu.Lock()
	r, known := t.rootOf(ctx, done)
	e.foreign = r
	s.inherit(e, p)
	s.insertUnder(&r.scope)
	t.mu.Unlock()
	if !known {
		r.listen()
	}
}

// listen has the host told when the context ends, for as long as r is in the tree's list.
func (r *ForeignRoot) listen() {
	t := r.env.tree
	stop := context.AfterFunc(r.env.values, func() { t.host.ForeignEnded(r) })
	t.mu.Lock()
	r.stop = stop
	dropped := !r.node.Linked()
	t.mu.Unlock()
	if dropped {
		stop()
	}
}

// rootOf returns the root of the contexts that have the given Done channel. If that is new, the caller goes on to call its
// listen. It runs under Tree.mu.
func (t *Tree) rootOf(ctx context.Context, done <-chan struct{}) (r *ForeignRoot, known bool) {
	if r := t.byDone[done]; r != nil {
		return r, true
	}
	t.serial++
	r = &ForeignRoot{done: done, serial: t.serial}
	r.init(t, ctx)
	r.node.Value = r
	if t.byDone == nil {
		t.byDone = map[<-chan struct{}]*ForeignRoot{}
	}
	t.byDone[done] = r
	t.roots.PushBack(&r.node)
	return r, false
}

func (r *ForeignRoot) init(t *Tree, ctx context.Context) {
	r.env.tree, r.env.values = t, ctx
	r.scope.env = &r.env
	r.scope.open.scope = &r.scope
	r.scope.makeRoot()
}

// inUse reports whether a live scope is under r. It runs under Tree.mu.
func (r *ForeignRoot) inUse() bool {
	return r.scope.reason.Load() == nil && r.scope.open.next != &r.scope.close
}

// dropIfUnused runs under Tree.mu. The caller calls stop, if there is one, after unlocking.
func (t *Tree) dropIfUnused(r *ForeignRoot) (stop func() bool) {
	if r != nil && r.shared != nil && !r.inUse() {
		if r.scope.reason.Load() == nil {
			cut(&r.scope.open, &r.scope.close)
		}
		shared := r.shared
		r.shared, r = nil, shared
	}
	if r == nil || !r.node.Linked() || r.inUse() {
		return nil
	}
	t.roots.Remove(&r.node)
	delete(t.byDone, r.done)
	if len(t.byDone) == 0 {
		t.byDone = nil // A map never gives memory back.
	}
	return r.stop
}

// contextEnded reports whether r, which may be nil, stands for a context that has ended. Unlike Poll, it is inlined.
func (r *ForeignRoot) contextEnded() bool { return r != nil && r.env.values.Err() != nil }

// Poll reports whether the foreign context has ended. If so, every scope under it has too when Poll returns.
func (r *ForeignRoot) Poll() bool {
	if !r.contextEnded() {
		return false
	}
	r.end()
	return true
}

func (r *ForeignRoot) end() {
	t, reason := r.env.tree, ReasonOf(r.env.values)
	t.deliver(func() (b Batch) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if root := cmp.Or(r.shared, r); root.scope.reason.Load() == nil {
			b = root.scope.endSubtree(reason)
			t.dropIfUnused(root) // The context has let go of its AfterFunc already.
		}
		return b
	})
}

// Poll ends the scopes under every foreign context that has ended, in a fixed order. A simulation calls it between
// turns, because the goroutines of context.AfterFunc come in any order.
func (t *Tree) Poll() {
	// One root may end another that is under it, so this goes on until none is left.
	for ended := t.endedRoots(); len(ended) > 0; ended = t.endedRoots() {
		for _, r := range ended {
			r.Poll()
		}
	}
}

func (t *Tree) endedRoots() (ended []*ForeignRoot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for r := range t.roots.All() {
		select {
		case <-r.done:
			ended = append(ended, r)
		default:
		}
	}
	return ended
}

// AwaitsRealDeadline reports whether a live scope is under a foreign context that has a deadline.
func (t *Tree) AwaitsRealDeadline() bool {
	t.mu.Lock()
	roots := slices.Collect(t.roots.All())
	t.mu.Unlock()
	return slices.ContainsFunc(roots, func(r *ForeignRoot) bool {
		_, ok := r.env.values.Deadline()
		return ok
	})
}
