package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// collectHandovers finds where a value is passed, assigned, returned or converted to an interface of the user's.
func (g *graph) collectHandovers() {
	for _, f := range g.funcs {
		root := f.node
		if f.body != nil {
			root = f.body
		}
		walk(root, func(n ast.Node) { g.destinations(f, n, g.addHandover) }, func(ast.Node) {})
	}
}

// destinations calls visit with each value that n puts somewhere, its type, and the type of that place.
func (g *graph) destinations(f *function, n ast.Node, visit func(value ast.Expr, from, to types.Type)) {
	each := func(values []ast.Expr, to func(i int) types.Type) {
		for i, value := range values {
			results, several := g.info.TypeOf(value).(*types.Tuple)
			if !several {
				visit(value, g.info.TypeOf(value), to(i))
			}
			for j := range results.Len() {
				visit(value, results.At(j).Type(), to(j))
			}
		}
	}
	switch n := n.(type) {
	case *ast.AssignStmt:
		each(n.Rhs, func(i int) types.Type { return g.info.TypeOf(n.Lhs[i]) })
	case *ast.ValueSpec:
		if len(n.Names) > 0 && n.Names[0].Name != "_" { // That only asserts that a type implements the interface.
			each(n.Values, func(i int) types.Type { return g.info.TypeOf(n.Names[i]) })
		}
	case *ast.ReturnStmt:
		each(n.Results, func(i int) types.Type { return f.sig.Results().At(i).Type() })
	case *ast.CallExpr:
		each(n.Args, func(i int) types.Type { return g.parameterType(n, i) })
	case *ast.CompositeLit:
		for i, element := range n.Elts {
			var key ast.Expr
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				key, element = pair.Key, pair.Value
			}
			visit(element, g.info.TypeOf(element), g.elementType(n, key, i))
		}
	}
}

func (g *graph) parameterType(call *ast.CallExpr, i int) types.Type {
	fun := g.info.Types[call.Fun]
	sig, ok := shape(fun.Type).(*types.Signature)
	switch {
	case fun.IsType():
		return fun.Type
	case !ok || sig.Params().Len() == 0:
		return nil
	}
	param := sig.Params().At(min(i, sig.Params().Len()-1)).Type()
	if list, ok := param.(*types.Slice); ok && sig.Variadic() && i >= sig.Params().Len()-1 && !call.Ellipsis.IsValid() {
		return list.Elem()
	}
	return param
}

func (g *graph) elementType(literal *ast.CompositeLit, key ast.Expr, i int) types.Type {
	t := shape(g.info.TypeOf(literal))
	if pointer, ok := t.(*types.Pointer); ok { // The literal is an element, which leaves out its &T.
		t = shape(pointer.Elem())
	}
	switch t := t.(type) {
	case *types.Struct:
		if key != nil {
			return g.info.TypeOf(key)
		}
		return t.Field(i).Type()
	case interface{ Elem() types.Type }:
		return t.Elem()
	}
	return nil
}

func (g *graph) addHandover(value ast.Expr, from, to types.Type) {
	if from == nil || to == nil || !types.IsInterface(to) {
		return
	}
	for fn := range to.Underlying().(*types.Interface).Methods() {
		m := g.interfaceMethod(fn.Origin())
		if m == nil {
			continue
		}
		if sel := types.NewMethodSet(from).Lookup(fn.Pkg(), fn.Name()); sel != nil {
			implementation := g.named(sel.Obj().(*types.Func).Origin(), sel)[0]
			g.handovers = append(g.handovers, handover{value, m, effect.Name(fn), implementation, wrapsAnother(from, to)})
		}
	}
}

func wrapsAnother(t, iface types.Type) bool {
	owner := effect.TypeName(t)
	if owner == nil {
		return false
	}
	fields, ok := owner.Type().Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(fields.Fields()), func(field *types.Var) bool {
		return effect.TypeName(field.Type()) == effect.TypeName(iface)
	})
}
