package flow

import (
	"cmp"
	"go/ast"
	"go/types"
	"iter"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// An edge leads from a step to a function that it runs: the callee, or an
// argument that the callee runs in turn.
type edge struct {
	target
	mode effect.Mode
	at   ast.Node        // the step, or the argument
	by   *effect.Summary // for an argument: the callee that runs it
}

// link sets the edges of f's steps from what is known so far. It changes no
// summary, so it never asks fixpoint for another round.
func (g *graph) link(f *function) bool {
	for _, s := range f.steps {
		if s.callee == nil {
			continue
		}
		s.edges = s.edges[:0]
		add := func(t target, mode effect.Mode, at ast.Node, by *effect.Summary) {
			if s.inGo && mode == effect.Inline {
				mode = effect.Goroutine
			}
			s.edges = append(s.edges, edge{t, mode, at, by})
		}
		call, isCall := s.node.(*ast.CallExpr)
		for _, callee := range g.resolve(s.callee) {
			if !isCall {
				add(callee, effect.Inline, s.node, nil)
				continue
			}
			add(g.judgeIO(callee, call), effect.Inline, s.node, nil)
			for _, p := range callee.Params {
				if p.Mode == effect.Wrapped || g.leavesUnwrapped(callee, call) {
					continue
				}
				for _, arg := range g.arguments(call, p.Index+callee.skip) {
					for _, t := range append(g.resolveArgument(arg), g.defaultRoutes(callee, arg)...) {
						t.under = cmp.Or(t.under, p.Under)
						add(t, p.Mode, arg, callee.Summary)
					}
				}
			}
		}
	}
	return false
}

// edges yields the edges of f that have the given mode, each with its step.
func (f *function) edges(mode effect.Mode) iter.Seq2[*step, edge] {
	return func(yield func(*step, edge) bool) {
		for _, s := range f.steps {
			for _, e := range s.edges {
				if e.mode == mode && !yield(s, e) {
					return
				}
			}
		}
	}
}

// hold returns what is held while the edge's function runs, or nothing if that
// function may let go of it first.
func (e edge) hold(s *step) effect.Hold {
	if e.under != effect.Once && e.under != effect.Pull && (e.Lock == effect.Release || e.Lock == effect.Unpin) {
		return ""
	}
	return cmp.Or(e.under, s.held)
}

// contains reports whether inner is written inside f.
func (f *function) contains(inner *function) bool {
	return inner != nil && inner != f && within(inner.node, f.node)
}

func within(inner, outer ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

func declaredIn(v types.Object, n ast.Node) bool { return n.Pos() <= v.Pos() && v.Pos() < n.End() }
