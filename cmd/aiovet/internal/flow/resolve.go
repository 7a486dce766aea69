package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
	"github.com/aio/aio/cmd/aiovet/internal/library"
	"github.com/aio/aio/cmd/aiovet/internal/source"
)

// A target is a function that an expression may stand for.
type target struct {
	*effect.Summary
	name    string
	local   *function         // if its body is in this package
	param   *param            // if it is a parameter
	fn      *types.Func       // if it is declared in another package
	method  *ast.SelectorExpr // if it is a method value
	skip    int               // 1 for a method expression, whose first argument is the receiver
	under   effect.Hold       // what is held around it when it runs
	viaHTTP bool              // it is a library's function that waits for an http.Client
}

// resolve traces a function value, the function of a case, the parts of a holder, or the elements of a slice of them.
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
	if serve := t.ownServeHTTP(e); serve != nil {
		return serve
	}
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
		return t.traceSelector(e)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return t.trace(e.X)
		}
	case *ast.IndexExpr:
		if t.info.Types[e.Index].Value != nil {
			return nil // one particular element, and the elements are not told apart
		}
		return t.trace(e.X)
	case *ast.IndexListExpr:
		return t.trace(e.X)
	case *ast.CompositeLit:
		if isHolder(t.info.TypeOf(e)) {
			return t.trace(t.partsOf(e)...)
		}
		return t.trace(e.Elts...)
	case *ast.CallExpr:
		if t.info.Types[e.Fun].IsType() || t.isBuiltin(e, "append") {
			return t.trace(e.Args...)
		}
		return t.traceResult(e)
	}
	return nil
}

func (t tracer) traceSelector(e *ast.SelectorExpr) []target {
	sel := t.info.Selections[e]
	if sel == nil || sel.Kind() == types.FieldVal {
		return t.traceName(e.Sel)
	}
	if sel.Kind() == types.MethodVal && e.Sel.Name == "ServeHTTP" {
		return t.trace(e.X)
	}
	method := t.implementation(e, sel)
	targets := t.named(method.Obj().(*types.Func).Origin(), method)
	for i := range targets {
		if sel.Kind() == types.MethodExpr {
			targets[i].skip = 1
		} else {
			targets[i].method = e
		}
	}
	return targets
}

// implementation returns the method behind that of an interface, if the package shows which it is, and otherwise sel.
// The standard library's interfaces are left to judgeIO.
func (g *graph) implementation(e *ast.SelectorExpr, sel *types.Selection) *types.Selection {
	owner := sel.Obj().Pkg()
	if g.origins == nil || sel.Kind() != types.MethodVal || !types.IsInterface(sel.Recv()) {
		return sel
	}
	if owner == nil || (effect.InStd(owner.Path()) && !g.isUsers(owner)) {
		return sel
	}
	dynamic := g.origins.DynamicType(e.X)
	if dynamic == nil {
		return sel
	}
	return cmp.Or(types.NewMethodSet(dynamic).Lookup(owner, e.Sel.Name), sel)
}

// isUsers reports whether pkg is this package or another of the user's.
func (g *graph) isUsers(pkg *types.Package) bool {
	return pkg == g.pass.Pkg || g.pass.ImportPackageFact(pkg, new(source.UserPackage))
}

func (t tracer) traceName(id *ast.Ident) []target {
	obj := t.info.Uses[id]
	if fn, ok := obj.(*types.Func); ok {
		return t.named(fn.Origin(), nil)
	}
	v := t.variable(obj)
	switch {
	case v == nil || v.writes > 1:
		return nil
	case v.param != nil:
		return append(t.traceParts(v), target{Summary: &effect.Summary{}, name: id.Name, param: v.param})
	}
	targets := t.trace(v.values...)
	for i := range targets {
		if targets[i].local != nil {
			targets[i].name = id.Name
		}
	}
	return append(targets, t.traceParts(v)...)
}

// named returns the target for a declared function. For a method, sel is how it is selected.
func (g *graph) named(fn *types.Func, sel *types.Selection) []target {
	if f := g.declared[fn]; f != nil {
		return []target{{Summary: &f.summary, name: fn.Name(), local: f}}
	}
	found := target{Summary: effect.Listed(fn), name: effect.Name(fn), fn: fn}
	if found.Summary != nil {
		return []target{found}
	}
	found.Summary = new(effect.Summary)
	if fn.Pkg() == nil || g.pass.ImportObjectFact(fn, found.Summary) {
		return []target{found}
	}
	if call, waits := library.Lookup(g.pass, fn, sel); waits {
		found.name, found.Cure, found.viaHTTP = call.Name, call.Cure, call.HTTP
	}
	return []target{found}
}

// traceResult traces the function that a call returns, and those that it wraps.
func (t tracer) traceResult(call *ast.CallExpr) (targets []target) {
	for _, maker := range t.trace(call.Fun) {
		targets = append(targets, t.madeBy(maker)...)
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

// madeBy traces the functions that maker returns, apart from its own parameters.
func (t tracer) madeBy(maker target) (targets []target) {
	if maker.local == nil {
		if maker.Returned == nil {
			return nil
		}
		return []target{{Summary: maker.Returned, name: maker.name}}
	}
	for _, made := range t.trace(maker.local.returns...) {
		if made.param == nil || made.param.owner != maker.local {
			targets = append(targets, made)
		}
	}
	return targets
}

// resolveArgument is resolve for a function that the callee runs. To run a stream is also to run its iterator.
func (g *graph) resolveArgument(arg ast.Expr) []target {
	targets := g.resolve(arg)
	if effect.IsStream(g.info.TypeOf(arg)) {
		for _, stream := range targets {
			targets = append(targets, tracer{g, map[ast.Expr]bool{}}.madeBy(stream)...)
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
