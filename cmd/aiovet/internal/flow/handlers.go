package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// isHandlerOrConfig reports whether t is an HTTP handler or router, an http.Server or a tls.Config. Such a value is no
// function, but functions are registered with it, and they run on the loop if it is given to aio.
func isHandlerOrConfig(t types.Type) bool {
	if t == nil || isFunc(t) {
		return false
	}
	return effect.Is(t, "net/http", "Server") || effect.Is(t, "crypto/tls", "Config") || serveHTTP(t) != nil
}

// serveHTTP returns the method of that name, or nil if t has none.
func serveHTTP(t types.Type) *types.Func {
	if effect.TypeName(t) == nil {
		return nil
	}
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, "ServeHTTP")
	method, _ := obj.(*types.Func)
	return method
}

// isHandler reports whether t is an http.Handler, or a function that can be made one.
func isHandler(t types.Type) bool {
	sig, ok := shape(t).(*types.Signature)
	if !ok {
		return serveHTTP(t) != nil
	}
	return sig.Params().Len() == 2 && effect.Is(sig.Params().At(0).Type(), "net/http", "ResponseWriter")
}

// isCalledByAio reports whether a field of an http.Server or a tls.Config runs on the loop once aio has the value. The
// other hooks of an http.Server, and those of its TLSConfig, stay on net/http's goroutines.
func (g *graph) isCalledByAio(owner types.Type, field *ast.Ident) bool {
	if effect.Is(owner, "net/http", "Server") {
		return field.Name == "Handler"
	}
	return effect.Is(owner, "crypto/tls", "Config") && isFunc(g.info.TypeOf(field))
}

// registeredIn returns the functions and handlers that the literal of an http.Server or a tls.Config gives to aio.
func (g *graph) registeredIn(literal *ast.CompositeLit) (funcs []ast.Expr) {
	for _, element := range literal.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok {
			continue
		}
		if field, ok := pair.Key.(*ast.Ident); ok && g.isCalledByAio(g.info.TypeOf(literal), field) {
			funcs = append(funcs, pair.Value)
		}
	}
	return funcs
}

// registerField records lhs = value if lhs is a field that aio calls.
func (g *graph) registerField(lhs, value ast.Expr) {
	field, ok := lhs.(*ast.SelectorExpr)
	if !ok || value == nil {
		return
	}
	if owner := g.variableAt(field.X); owner != nil && g.isCalledByAio(g.info.TypeOf(field.X), field.Sel) {
		owner.registered = append(owner.registered, value)
	}
}

// ownServeHTTP returns the method that answers for e, if e is a handler of one of the user's types.
func (g *graph) ownServeHTTP(e ast.Expr) []target {
	t := g.info.TypeOf(e)
	if !isHandlerOrConfig(t) || types.IsInterface(t) || serveHTTP(t) == nil {
		return nil
	}
	targets := g.named(serveHTTP(t).Origin(), nil)
	if targets[0].local == nil && targets[0].Blocks == "" {
		return nil
	}
	return targets
}

// leavesUnwrapped reports whether a call of web.Serve has, or may have, the option that leaves the handler off the loop.
func (g *graph) leavesUnwrapped(callee target, call *ast.CallExpr) bool {
	if callee.fn == nil || effect.Key(callee.fn) != "async/web.Serve" && effect.Key(callee.fn) != "async/web.ListenAndServe" {
		return false
	}
	return slices.ContainsFunc(g.arguments(call, callee.fn.Signature().Params().Len()-1), func(option ast.Expr) bool {
		made, ok := option.(*ast.CallExpr)
		if !ok {
			return true
		}
		maker := typeutil.StaticCallee(g.info, made)
		return maker == nil || !effect.InAio(maker.Pkg().Path()) || maker.Name() == "Unwrapped"
	})
}
