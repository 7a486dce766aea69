package scope

import (
	"context"
	"slices"

	"github.com/aio/aio/internal/list"
)

// link is the root that stands for a foreign context: one that can end, and is not a scope of this tree. All scopes
// under one Done channel share a link, and so one context.AfterFunc, which goes when the last of them does.
type link struct {
	root Scope
	env  env
	done <-chan struct{}
	node list.Node[*link]
	stop func() bool
}

func (t *Tree) attachForeign(s *Scope, ctx context.Context, d *Deadline) {
	e := &env{tree: t, values: ctx}
	done := ctx.Done()
	if done == nil {
		s.inherit(e, d)
		s.makeRoot()
		return
	}
	if err := ctx.Err(); err != nil {
		s.inherit(e, d)
		s.ending.Store(NewEnding(err, context.Cause(ctx)))
		return
	}
	t.mu.Lock()
	k, known := t.byDone[done]
	if !known {
		k = t.newLink(ctx, done)
	}
	e.foreign = k
	s.inherit(e, d)
	s.insertUnder(&k.root)
	t.mu.Unlock()
	if !known {
		stop := context.AfterFunc(ctx, func() { t.host.ForeignEnded(func() { k.poll() }) })
		t.mu.Lock()
		k.stop = stop
		t.mu.Unlock()
	}
}

func (t *Tree) newLink(ctx context.Context, done <-chan struct{}) *link {
	k := &link{env: env{tree: t, values: ctx}, done: done}
	k.root.env, k.root.open.scope, k.node.Value = &k.env, &k.root, k
	k.root.makeRoot()
	if t.byDone == nil {
		t.byDone = map[<-chan struct{}]*link{}
	}
	t.byDone[done] = k
	t.links.PushBack(&k.node)
	return k
}

// dropIfUnused runs under Tree.mu. The caller calls stop, if there is one, after unlocking.
func (t *Tree) dropIfUnused(k *link) (stop func() bool) {
	if k == nil || !k.node.Linked() || k.root.ending.Load() == nil && k.root.open.next != &k.root.close {
		return nil
	}
	t.links.Remove(&k.node)
	if delete(t.byDone, k.done); len(t.byDone) == 0 {
		t.byDone = nil // a map never shrinks
	}
	return k.stop
}

// poll reports whether the foreign context has ended. If so, every scope under it has too when poll returns.
func (k *link) poll() bool {
	ctx, t := k.env.values, k.env.tree
	err := ctx.Err()
	if err == nil {
		return false
	}
	e := NewEnding(err, context.Cause(ctx))
	t.deliver(func() (b Batch) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if k.root.ending.Load() == nil {
			b = k.root.endSubtree(e)
			t.dropIfUnused(k) // the context has let go of its AfterFunc already
		}
		return b
	})
	return true
}

// Poll ends the scopes under every foreign context that has ended, in a fixed order. A simulation calls it between
// turns, because the goroutines of context.AfterFunc come in any order.
func (t *Tree) Poll() {
	for ended := t.endedLinks(); len(ended) > 0; ended = t.endedLinks() { // one may end another that is under it
		for _, k := range ended {
			k.poll()
		}
	}
}

func (t *Tree) endedLinks() (ended []*link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for k := range t.links.All() {
		select {
		case <-k.done:
			ended = append(ended, k)
		default:
		}
	}
	return ended
}

// AwaitsRealDeadline reports whether a live scope is under a foreign context that has a deadline.
func (t *Tree) AwaitsRealDeadline() bool {
	t.mu.Lock()
	links := slices.Collect(t.links.All())
	t.mu.Unlock()
	return slices.ContainsFunc(links, func(k *link) bool {
		_, ok := k.env.values.Deadline()
		return ok
	})
}
