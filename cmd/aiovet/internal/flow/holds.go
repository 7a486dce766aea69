package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// holds is what is held on every path to a point. The value says that its
// release is deferred, so it is still held when a call deferred later runs.
type holds map[effect.Hold]bool

// operand returns the lock that the edge takes or releases, if that is known.
func (e edge) operand() effect.Hold {
	switch {
	case e.Lock == effect.Pin || e.Lock == effect.Unpin:
		return effect.Thread
	case e.local != nil || e.method == nil:
		return ""
	}
	return effect.Hold(types.ExprString(ast.Unparen(e.method.X)))
}

// trackHolds sets step.held throughout f, and f.returnsPinned.
func (g *graph) trackHolds(f *function) {
	if f.body == nil || !f.takesLocks() {
		return
	}
	steps := map[ast.Node]*step{}
	for _, s := range f.steps {
		steps[s.node] = s
	}
	entry := cfg.New(f.body, func(call *ast.CallExpr) bool { return !g.isBuiltin(call, "panic") }).Blocks[0]
	before := map[*cfg.Block]holds{entry: {}}
	pinnedAtReturn := map[*cfg.Block]bool{}
	for pending := []*cfg.Block{entry}; len(pending) > 0; pending = pending[1:] {
		block := pending[0]
		h := maps.Clone(before[block])
		if block.Kind == cfg.KindRangeLoop {
			h.apply(steps[block.Stmt])
		}
		for _, n := range block.Nodes {
			walk(n, func(ast.Node) {}, func(n ast.Node) { h.apply(steps[n]) })
		}
		if block.Return() != nil {
			_, pinnedAtReturn[block] = h[effect.Thread]
		}
		tried, success := tryLock(block, steps)
		for _, next := range block.Succs {
			out := maps.Clone(h)
			if next == success {
				out[tried] = false
			}
			if old, visited := before[next]; visited {
				out.intersect(old)
				if maps.Equal(out, old) {
					continue
				}
			}
			before[next] = out
			pending = append(pending, next)
		}
	}
	f.returnsPinned = slices.Contains(slices.Collect(maps.Values(pinnedAtReturn)), true) && !f.defersUnpin()
}

// defersUnpin reports whether f defers runtime.UnlockOSThread, or a function of its package that may call it.
func (f *function) defersUnpin() bool {
	for s, e := range f.edges(effect.Inline) {
		if s.deferred && (e.Lock == effect.Unpin || (e.Lock == effect.Release && e.operand() == "")) {
			return true
		}
	}
	return false
}

func (f *function) takesLocks() bool {
	for _, e := range f.edges(effect.Inline) {
		if e.Lock == effect.Acquire || e.Lock == effect.TryAcquire || e.Lock == effect.Pin {
			return true
		}
	}
	return false
}

// apply notes what s runs under, then does what s does to the locks.
func (h holds) apply(s *step) {
	if s == nil {
		return
	}
	s.held = ""
	for _, hold := range slices.Sorted(maps.Keys(h)) {
		if !s.deferred || h[hold] {
			s.held = hold
			break
		}
	}
	for _, e := range s.edges {
		hold := e.operand()
		_, held := h[hold]
		switch e.Lock {
		case effect.Acquire, effect.Pin:
			if hold != "" && !s.deferred && e.mode == effect.Inline {
				h[hold] = false
			}
		case effect.Release, effect.Unpin:
			switch {
			case s.deferred && held:
				h[hold] = true
			case s.deferred:
			case held:
				delete(h, hold)
			case hold != "" && e.Lock == effect.Release: // it may be any of the mutexes under another name
				maps.DeleteFunc(h, func(other effect.Hold, _ bool) bool { return other != effect.Thread })
			default: // a helper may let go of anything
				clear(h)
			}
		}
	}
}

func (h holds) intersect(other holds) {
	for hold, deferred := range h {
		if also, held := other[hold]; held {
			h[hold] = deferred && also
		} else {
			delete(h, hold)
		}
	}
}

// tryLock returns the mutex and the branch that holds it, if the block ends in
// "if mu.TryLock()" or its negation.
func tryLock(block *cfg.Block, steps map[ast.Node]*step) (effect.Hold, *cfg.Block) {
	if len(block.Succs) != 2 || block.Succs[0].Kind != cfg.KindIfThen {
		return "", nil
	}
	cond, success := ast.Unparen(block.Succs[0].Stmt.(*ast.IfStmt).Cond), block.Succs[0]
	if not, ok := cond.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		cond, success = ast.Unparen(not.X), block.Succs[1]
	}
	if s := steps[cond]; s != nil && len(s.edges) == 1 && s.edges[0].Lock == effect.TryAcquire {
		return s.edges[0].operand(), success
	}
	return "", nil
}
