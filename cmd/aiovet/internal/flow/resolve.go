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

// resolve returns the functions that e may stand for: a function value, the function of an async.Case, those that are
// registered with a handler or a configuration, or those of the elements of a slice.
func (g *graph) resolve(e ast.Expr) []target {
	if !holdsFuncs(g.info.TypeOf(e)) {
		return nil
	}
	return resolver{g, map[ast.Expr]bool{}}.trace(e)
}

// A resolver does one call of resolve. It looks at each expression once, so that recursion ends.
type resolver struct {
	*graph
	seen map[ast.Expr]bool
}

func (r resolver) trace(exprs ...ast.Expr) (targets []target) {
	for _, e := range exprs {
		if !r.seen[e] {
			r.seen[e] = true
			targets = append(targets, r.traceOne(ast.Unparen(e))...)
		}
	}
	return targets
}

func (r resolver) traceOne(e ast.Expr) []target {
	if serve := r.ownServeHTTP(e); serve != nil {
		return serve
	}
	switch e := e.(type) {
	case *ast.FuncLit:
		f := r.literals[e]
		if f == nil { // in a constant or a type, where it never runs
			return nil
		}
		return []target{{Summary: &f.summary, name: "the function literal", local: f}}
	case *ast.Ident:
		return r.traceName(e)
	case *ast.SelectorExpr:
		return r.traceSelector(e)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return r.trace(e.X)
		}
	case *ast.IndexExpr:
		if r.info.Types[e.Index].Value != nil {
			return nil // one particular element, and the elements are not told apart
		}
		return r.trace(e.X)
	case *ast.IndexListExpr:
		return r.trace(e.X)
	case *ast.CompositeLit:
		if isHandlerOrConfig(r.info.TypeOf(e)) {
			return r.trace(r.registeredIn(e)...)
		}
		return r.trace(e.Elts...)
	case *ast.CallExpr:
		if r.info.Types[e.Fun].IsType() || r.isBuiltin(e, "append") {
			return r.trace(e.Args...)
		}
		return r.traceResult(e)
	}
	return nil
}

func (r resolver) traceSelector(e *ast.SelectorExpr) []target {
	sel := r.info.Selections[e]
	if sel == nil || sel.Kind() == types.FieldVal {
		return r.traceName(e.Sel)
	}
	if sel.Kind() == types.MethodVal && e.Sel.Name == "ServeHTTP" {
		return r.trace(e.X)
	}
	method := r.implementation(e, sel)
	targets := r.named(method.Obj().(*types.Func).Origin(), method)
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
	if dynamic != nil {
		return cmp.Or(types.NewMethodSet(dynamic).Lookup(owner, e.Sel.Name), sel)
	}
	// A library's interface may hold a value that does not wait, as go-redis's Cmdable may hold a pipeline.
	if !g.isUsers(owner) {
		for _, t := range g.origins.KnownTypes(e.X) {
			if narrower := types.NewMethodSet(t).Lookup(owner, e.Sel.Name); narrower != nil && library.OnlyQueues(t) {
				return narrower
			}
		}
	}
	return sel
}

// isUsers reports whether pkg is this package or another of the user's.
func (g *graph) isUsers(pkg *types.Package) bool {
	return pkg == g.pass.Pkg || g.pass.ImportPackageFact(pkg, new(source.UserPackage))
}

func (r resolver) traceName(id *ast.Ident) []target {
	obj := r.info.Uses[id]
	if fn, ok := obj.(*types.Func); ok {
		return r.named(fn.Origin(), nil)
	}
	v := r.variable(obj)
	switch {
	case v == nil || v.writes > 1:
		return nil
	case v.param != nil:
		return append(r.traceRegistered(v), target{Summary: &effect.Summary{}, name: id.Name, param: v.param})
	}
	targets := r.trace(v.values...)
	for i := range targets {
		if targets[i].local != nil {
			targets[i].name = id.Name
		}
	}
	return append(targets, r.traceRegistered(v)...)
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
	} else if m := g.interfaceMethod(fn); m != nil {
		found.Summary = &m.Summary
	}
	return []target{found}
}

// traceResult traces the function that a call returns, and those that it wraps.
func (r resolver) traceResult(call *ast.CallExpr) (targets []target) {
	for _, maker := range r.trace(call.Fun) {
		targets = append(targets, r.madeBy(maker)...)
		for _, p := range maker.Params {
			if p.Mode != effect.Wrapped {
				continue
			}
			for _, wrapped := range r.trace(r.arguments(call, p.Index+maker.skip)...) {
				wrapped.under = cmp.Or(p.Under, wrapped.under)
				targets = append(targets, wrapped)
			}
		}
	}
	return targets
}

// madeBy traces the functions that maker returns, apart from its own parameters.
func (r resolver) madeBy(maker target) (targets []target) {
	if maker.local == nil {
		if maker.Returned == nil {
			return nil
		}
		return []target{{Summary: maker.Returned, name: maker.name}}
	}
	for _, made := range r.trace(maker.local.returns...) {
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
			targets = append(targets, resolver{g, map[ast.Expr]bool{}}.madeBy(stream)...)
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
