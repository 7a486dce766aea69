package origin

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"
)

// DynamicType returns the type of what an expression of interface type holds. It returns nil unless that is always the
// same, and this package shows every value that can get there.
func (t *Tracer) DynamicType(e ast.Expr) types.Type {
	var found types.Type
	seen := map[*types.Var]bool{}
	for pending := []value{t.valueOf(e)}; len(pending) > 0; pending = pending[1:] {
		static, from := t.source(pending[0])
		switch {
		case static == nil:
			return nil
		case static == types.Typ[types.UntypedNil], seen[from]:
		case !types.IsInterface(static):
			if found != nil && !types.Identical(found, static) {
				return nil
			}
			found = static
		case from == nil, from.Pkg() != t.pass.Pkg, t.open[from], len(t.values[from]) == 0:
			return nil
		default:
			seen[from] = true
			pending = append(pending, t.values[from]...)
		}
	}
	return found
}

// KnownTypes returns the static types of the values that this package shows to reach an expression of interface type.
func (t *Tracer) KnownTypes(e ast.Expr) (known []types.Type) {
	seen := map[*types.Var]bool{}
	for pending := []value{t.valueOf(e)}; len(pending) > 0; pending = pending[1:] {
		if static, from := t.source(pending[0]); static != nil && !seen[from] {
			known, seen[from] = append(known, static), from != nil
			pending = append(pending, t.values[from]...)
		}
	}
	return known
}

// source returns the static type of v, and the variable, field or result that it is read from. Either may be nil.
func (t *Tracer) source(v value) (types.Type, *types.Var) {
	static := t.info.TypeOf(v.expr)
	if results, ok := static.(*types.Tuple); ok {
		static = results.At(v.result).Type()
	}
	var from *types.Var
	switch e := ast.Unparen(v.expr).(type) {
	case *ast.Ident:
		from, _ = t.info.Uses[e].(*types.Var)
	case *ast.SelectorExpr:
		from, _ = t.info.Uses[e.Sel].(*types.Var)
	case *ast.CallExpr:
		if fn := typeutil.StaticCallee(t.info, e); fn != nil {
			from = fn.Signature().Results().At(v.result)
		}
	}
	if from == nil {
		return static, nil
	}
	return static, from.Origin()
}
