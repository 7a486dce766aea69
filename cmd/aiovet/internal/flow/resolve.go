package flow

import (
	"cmp"
	"go/ast"
	"go/types"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A target is a function that an expression may stand for.
type target struct {
	*effect.Summary
	name  string
	local *function   // if its body is in this package
	param *param      // if it is a parameter
	recv  string      // the receiver of a method value, as the source spells it
	skip  int         // 1 for a method expression, whose first argument is the receiver
	under effect.Hold // what is held around it when it runs
}

// resolve traces a function value, or the elements of a slice of them.
func (g *graph) resolve(e ast.Expr) []target {
	if !holdsFuncs(g.info.TypeOf(e)) {
		return nil
	}
	return tracer{g, map[ast.Expr]bool{}}.trace(e)
}

type tracer struct {
	*graph
	seen map[ast.Expr]bool
}

func (t tracer) trace(exprs ...ast.Expr) (targets []target) {
	for _, e := range exprs {
		if !t.seen[e] {
			t.seen[e] = true
			targets = append(targets, t.traceOne(ast.Unparen(e))...)
		}
	}
	return targets
}

func (t tracer) traceOne(e ast.Expr) []target {
	switch e := e.(type) {
	case *ast.FuncLit:
		f := t.literals[e]
		if f == nil { // in a constant or a type, where it never runs
			return nil
		}
		return []target{{Summary: &f.summary, name: "the function literal", local: f}}
	case *ast.Ident:
		return t.traceName(e)
	case *ast.SelectorExpr:
		targets := t.traceName(e.Sel)
		if sel := t.info.Selections[e]; sel != nil && len(targets) == 1 {
			if sel.Kind() == types.MethodExpr {
				targets[0].skip = 1
			} else {
				targets[0].recv = types.ExprString(ast.Unparen(e.X))
			}
		}
		return targets
	case *ast.IndexExpr:
		if t.info.Types[e.Index].Value != nil {
			return nil // one particular element, and the elements are not told apart
		}
		return t.trace(e.X)
	case *ast.IndexListExpr:
		return t.trace(e.X)
	case *ast.CompositeLit:
		return t.trace(e.Elts...)
	case *ast.CallExpr:
		if t.info.Types[e.Fun].IsType() || t.isBuiltin(e, "append") {
			return t.trace(e.Args...)
		}
		return t.traceResult(e)
	}
	return nil
}

func (t tracer) traceName(id *ast.Ident) []target {
	obj := t.info.Uses[id]
	if fn, ok := obj.(*types.Func); ok {
		return t.named(fn.Origin())
	}
	v := t.variable(obj)
	switch {
	case v == nil || v.writes > 1:
		return nil
	case v.param != nil:
		return []target{{Summary: &effect.Summary{}, name: id.Name, param: v.param}}
	}
	targets := t.trace(v.values...)
	for i := range targets {
		if targets[i].local != nil {
			targets[i].name = id.Name
		}
	}
	return targets
}

func (g *graph) named(fn *types.Func) []target {
	if f := g.declared[fn]; f != nil {
		return []target{{Summary: &f.summary, name: fn.Name(), local: f}}
	}
	summary := effect.Listed(fn)
	if summary == nil {
		summary = new(effect.Summary)
		if !g.pass.ImportObjectFact(fn, summary) {
			return nil
		}
	}
	return []target{{Summary: summary, name: effect.Name(fn)}}
}

// traceResult traces the function that a call returns, and those that it wraps.
func (t tracer) traceResult(call *ast.CallExpr) (targets []target) {
	for _, maker := range t.trace(call.Fun) {
		if maker.local != nil {
			for _, made := range t.trace(maker.local.returns...) {
				// A returned parameter is this call's argument, which is added below.
				if made.param == nil || made.param.owner != maker.local {
					targets = append(targets, made)
				}
			}
		} else if maker.Returned != nil {
			targets = append(targets, target{Summary: maker.Returned, name: maker.name})
		}
		for _, p := range maker.Params {
			if p.Mode != effect.Wrapped {
				continue
			}
			for _, wrapped := range t.trace(t.arguments(call, p.Index+maker.skip)...) {
				wrapped.under = cmp.Or(p.Under, wrapped.under)
				targets = append(targets, wrapped)
			}
		}
	}
	return targets
}

// arguments returns what a call passes for one parameter: several, if it is variadic.
func (g *graph) arguments(call *ast.CallExpr, index int) []ast.Expr {
	sig, ok := shape(g.info.TypeOf(call.Fun)).(*types.Signature)
	switch {
	case !ok || index >= len(call.Args):
		return nil
	case sig.Variadic() && index == sig.Params().Len()-1:
		return call.Args[index:]
	}
	return call.Args[index : index+1]
}
