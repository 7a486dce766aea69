package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// collectRoutes records what a call registers with a router, and the handlers and configurations that it passes to a
// function of this package.
func (g *graph) collectRoutes(call *ast.CallExpr) {
	if router := g.routerOf(call); router != nil {
		for _, arg := range call.Args {
			g.register(router, arg)
		}
	}
	fn := typeutil.StaticCallee(g.info, call)
	if fn == nil || fn.Signature().Params().Len() != len(call.Args) {
		return
	}
	for i, arg := range call.Args {
		passed, param := g.variableAt(arg), g.variable(fn.Signature().Params().At(i))
		if passed != nil && param != nil && isHandlerOrConfig(g.info.TypeOf(arg)) {
			passed.aliases = append(passed.aliases, param)
		}
	}
}

// routerOf returns the router that gets the arguments of a call, or nil. A method that returns a router, as chi's With and
// Route do, makes a group of routes with middleware of its own.
func (g *graph) routerOf(call *ast.CallExpr) *variable {
	if group, known := g.groups[call]; known {
		return group
	}
	if fn := typeutil.StaticCallee(g.info, call); fn != nil {
		if key := effect.Key(fn); key == "net/http.Handle" || key == "net/http.HandleFunc" {
			return &g.defaultMux
		}
	}
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || serveHTTP(g.info.TypeOf(method.X)) == nil {
		return nil
	}
	router := g.variableAt(method.X)
	if inner, isChained := method.X.(*ast.CallExpr); isChained {
		router = g.routerOf(inner)
	}
	if router == nil || !isHandlerOrConfig(g.info.TypeOf(call)) {
		return router
	}
	group := new(variable)
	g.groups[call] = group
	router.aliases = append(router.aliases, group)
	return group
}

// register records arg if it is a handler, a middleware, or a function that adds routes to the router that it is given.
func (g *graph) register(router *variable, arg ast.Expr) {
	t := g.info.TypeOf(arg)
	if isHandler(t) {
		router.registered = append(router.registered, arg)
		return
	}
	if slice, ok := shape(t).(*types.Slice); ok {
		t = slice.Elem()
	}
	sig, ok := shape(t).(*types.Signature)
	if !ok || sig.Params().Len() != 1 || serveHTTP(sig.Params().At(0).Type()) == nil {
		return
	}
	switch param := g.variable(sig.Params().At(0)); {
	case sig.Results().Len() > 0:
		router.middleware = append(router.middleware, arg)
	case param != nil:
		router.aliases = append(router.aliases, param)
	}
}

// traceRegistered traces what is registered with v or its aliases, and the handlers that its middleware makes.
// It stops at a middleware that may run the routes elsewhere, as one that calls ToGoroutine does.
func (r resolver) traceRegistered(v *variable) (targets []target) {
	if v.tracing {
		return nil
	}
	v.tracing = true
	defer func() { v.tracing = false }()

	for _, middleware := range v.middleware {
		makers := r.resolve(middleware)
		for _, maker := range makers {
			targets = append(targets, r.madeBy(maker)...)
		}
		callsNext := len(makers) > 0 && !slices.ContainsFunc(makers, wrapsNothing)
		if !callsNext && !r.isFromLibrary(middleware) {
			return targets
		}
	}
	targets = append(targets, r.trace(v.registered...)...)
	for _, other := range v.aliases {
		targets = append(targets, r.traceRegistered(other)...)
	}
	return targets
}

// defaultRoutes traces the routes of http.DefaultServeMux, if arg is the nil handler that stands for it in package web.
func (g *graph) defaultRoutes(callee target, arg ast.Expr) []target {
	if callee.fn == nil || !g.info.Types[arg].IsNil() {
		return nil
	}
	if !slices.Contains([]string{"async/web.Handler", "async/web.ListenAndServe", "async/web.ServeOn"}, effect.Key(callee.fn)) {
		return nil
	}
	return resolver{g, map[ast.Expr]bool{}}.traceRegistered(&g.defaultMux)
}

func wrapsNothing(maker target) bool {
	return !slices.ContainsFunc(maker.Params, func(p effect.Param) bool { return p.Mode == effect.Wrapped })
}

// isFromLibrary reports whether e names or calls a function that the user did not write.
func (g *graph) isFromLibrary(e ast.Expr) bool {
	if call, ok := e.(*ast.CallExpr); ok {
		e = call.Fun
	}
	name, ok := e.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	fn, ok := g.info.Uses[name.Sel].(*types.Func)
	return ok && fn.Pkg() != nil && !g.isUsers(fn.Pkg())
}
