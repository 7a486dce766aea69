package flow

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A variable is a variable or a field that holds a function, an async.Case, a handler, a configuration, or a slice of them.
// It is traced only if it is written once, since the order of several writes is not known.
type variable struct {
	param  *param
	values []ast.Expr // its value, and for a slice the elements added later
	writes int

	// The rest is for a handler or a configuration.
	registered []ast.Expr  // the functions that are set on it or registered with it
	aliases    []*variable // the parameters that it is passed as, and its groups of routes, through which more can be registered
	middleware []ast.Expr  // the functions that a router wraps its routes in
	tracing    bool        // A call of traceRegistered for it is under way.
}

// A param is a parameter, whose value each caller supplies.
type param struct {
	owner *function
	index int
}

// variable returns the record of obj, or nil if obj is not worth tracing or
// can be written out of sight.
func (g *graph) variable(obj types.Object) *variable {
	v, ok := obj.(*types.Var)
	if ok && v.Name() == "DefaultServeMux" && v.Pkg().Path() == "net/http" {
		return &g.defaultMux
	}
	if !ok || v.Pkg() != g.pass.Pkg || !holdsFuncs(v.Type()) {
		return nil
	}
	switch {
	case isPrivateFuncField(v):
		v = v.Origin() // One record stands for the field in every value of the struct, whatever its type arguments.
	case v.IsField() && !isHandlerOrConfig(v.Type()), v.Exported() && v.Parent() == v.Pkg().Scope():
		return nil
	}
	if g.vars[v] == nil {
		g.vars[v] = &variable{}
	}
	return g.vars[v]
}

func isPrivateFuncField(v *types.Var) bool {
	return v.IsField() && !v.Exported() && isFunc(v.Origin().Type())
}

func holdsFuncs(t types.Type) bool {
	if slice, ok := shape(t).(*types.Slice); ok {
		t = slice.Elem()
	}
	return isFunc(t) || isHandlerOrConfig(t) || effect.IsCase(t)
}

func (g *graph) variableAt(e ast.Expr) *variable {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return g.variable(g.info.ObjectOf(e))
	case *ast.SelectorExpr:
		return g.variableAt(e.Sel)
	}
	return nil
}

func (g *graph) collectVars(file *ast.File) {
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for i, lhs := range n.Lhs {
				g.write(lhs, nth(n.Rhs, i, len(n.Lhs)))
				g.registerField(lhs, nth(n.Rhs, i, len(n.Lhs)))
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if len(n.Values) > 0 {
					g.write(name, nth(n.Values, i, len(n.Names)))
				}
			}
		case *ast.RangeStmt:
			g.write(n.Key, nil)
			if _, ok := shape(g.info.TypeOf(n.X)).(*types.Slice); ok {
				g.write(n.Value, n.X)
			} else {
				g.write(n.Value, nil)
			}
		case *ast.UnaryExpr:
			if v := g.variableAt(n.X); v != nil && n.Op == token.AND && !isHandlerOrConfig(g.info.TypeOf(n.X)) {
				v.writes += 2 // any number, through the pointer
			}
		case *ast.KeyValueExpr:
			if field, ok := n.Key.(*ast.Ident); ok && isField(g.info.Uses[field]) {
				g.write(field, n.Value)
			}
		case *ast.CompositeLit:
			g.writeUnkeyedFields(n)
		case *ast.CallExpr:
			g.collectRoutes(n)
		}
	}
}

// writeUnkeyedFields records the functions that a struct literal without keys puts in its fields.
func (g *graph) writeUnkeyedFields(literal *ast.CompositeLit) {
	t := shape(g.info.TypeOf(literal))
	if pointer, ok := t.(*types.Pointer); ok { // The literal is an element, which leaves out its &T.
		t = shape(pointer.Elem())
	}
	fields, ok := t.(*types.Struct)
	if !ok {
		return
	}
	for i, element := range literal.Elts {
		_, keyed := element.(*ast.KeyValueExpr)
		v := g.variable(fields.Field(i))
		if !keyed && v != nil && isPrivateFuncField(fields.Field(i)) {
			v.values = append(v.values, element)
			v.writes++
		}
	}
}

// nth returns the value for the i-th of n names, or nil if they share one expression.
func nth(values []ast.Expr, i, n int) ast.Expr {
	if len(values) != n {
		return nil
	}
	return values[i]
}

// write records lhs = value, where a nil value is an unknown one.
func (g *graph) write(lhs, value ast.Expr) {
	index, isElement := lhs.(*ast.IndexExpr)
	if isElement {
		lhs = index.X
	}
	v := g.variableAt(lhs)
	if v == nil {
		return
	}
	if value != nil {
		v.values = append(v.values, value)
	}
	call, _ := value.(*ast.CallExpr)
	grows := call != nil && g.isBuiltin(call, "append") && g.variableAt(call.Args[0]) == v
	if !isElement && !grows {
		v.writes++
	}
}

func isField(obj types.Object) bool {
	v, ok := obj.(*types.Var)
	return ok && v.IsField()
}

func (g *graph) isBuiltin(call *ast.CallExpr, name string) bool {
	id, ok := ast.Unparen(call.Fun).(*ast.Ident)
	return ok && g.info.Uses[id] == types.Universe.Lookup(name)
}
