package origin

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A store puts a value in a variable, a parameter, a result or a field.
type store struct {
	to   *types.Var
	from value
}

// A value is what a store puts there.
type value struct {
	origins func() Set
	expr    ast.Expr // nil if the value is only a part of an expression, such as an element
	result  int      // which one, if expr is a call with several results
}

func (t *Tracer) store(to *types.Var, from value) {
	if to != nil && carries(to.Type()) {
		t.stores = append(t.stores, store{to.Origin(), from})
		t.values[to.Origin()] = append(t.values[to.Origin()], from)
	}
}

func (t *Tracer) collect(file *ast.File) {
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.Ident:
			if v, ok := t.info.Defs[n].(*types.Var); ok && v.Exported() && t.isImportable() {
				t.Add(v, Outside)
			}
		case *ast.FuncDecl:
			fn := t.info.Defs[n.Name].(*types.Func)
			t.collectFunc(fn.Signature(), n.Body, fn.Exported() && t.isImportable())
		case *ast.FuncLit:
			t.collectFunc(t.info.TypeOf(n).(*types.Signature), n.Body, false)
		case *ast.AssignStmt:
			for i, lhs := range n.Lhs {
				t.assign(lhs, t.nth(n.Rhs, i, len(n.Lhs)))
			}
		case *ast.ValueSpec:
			t.collectDeclaration(n)
		case *ast.RangeStmt:
			t.assign(n.Key, t.partOf(n.X))
			t.assign(n.Value, t.partOf(n.X))
		case *ast.UnaryExpr:
			if _, v := t.source(t.valueOf(n.X)); v != nil && n.Op == token.AND {
				t.open[v] = true
			}
		case *ast.CompositeLit:
			t.collectFields(n)
		case *ast.CallExpr:
			t.collectArguments(n)
		}
	}
}

func (t *Tracer) isImportable() bool { return t.pass.Pkg.Name() != "main" }

// valueOf returns the value of e. Its origins are asked for later, when the variables are known.
func (t *Tracer) valueOf(e ast.Expr) value {
	return value{origins: func() Set { return t.Of(e) }, expr: e}
}

// partOf returns a value that is taken out of e, and so has its origins.
func (t *Tracer) partOf(e ast.Expr) value { return value{origins: t.valueOf(e).origins} }

func unknown() Set { return Unknown }

// nth returns the i-th of n values that a list of expressions gives.
func (t *Tracer) nth(list []ast.Expr, i, n int) value {
	if len(list) == n {
		return t.valueOf(list[i])
	}
	switch e := ast.Unparen(list[0]).(type) {
	case *ast.CallExpr:
		return value{origins: func() Set { return t.ofResult(e, i) }, expr: e, result: i}
	case *ast.TypeAssertExpr:
		return t.partOf(e.X)
	case *ast.IndexExpr:
		return t.partOf(e.X)
	}
	return value{origins: unknown}
}

func (t *Tracer) collectDeclaration(spec *ast.ValueSpec) {
	for i, name := range spec.Names {
		if len(spec.Values) > 0 {
			t.assign(name, t.nth(spec.Values, i, len(spec.Names)))
		}
	}
}

func (t *Tracer) collectFunc(sig *types.Signature, body *ast.BlockStmt, exported bool) {
	for param := range sig.Params().Variables() {
		if exported {
			t.Add(param, Outside)
		}
	}
	if body == nil {
		return
	}
	ast.Inspect(body, func(n ast.Node) bool {
		if stmt, ok := n.(*ast.ReturnStmt); ok && len(stmt.Results) > 0 {
			for i := range sig.Results().Len() {
				t.store(sig.Results().At(i), t.nth(stmt.Results, i, sig.Results().Len()))
			}
		}
		_, isLiteral := n.(*ast.FuncLit)
		return !isLiteral
	})
}

func (t *Tracer) assign(lhs ast.Expr, from value) {
	if lhs == nil {
		return
	}
	switch lhs := ast.Unparen(lhs).(type) {
	case *ast.Ident:
		v, _ := t.info.ObjectOf(lhs).(*types.Var)
		t.store(v, from)
	case *ast.StarExpr:
		t.assign(lhs.X, from)
	case *ast.IndexExpr:
		t.assign(lhs.X, t.valueOf(lhs.Index))
		if carries(t.info.TypeOf(lhs)) {
			t.assign(lhs.X, from)
		}
	case *ast.SelectorExpr:
		v, ok := t.info.Uses[lhs.Sel].(*types.Var)
		switch {
		case !ok:
		case !v.IsField() || v.Pkg() == t.pass.Pkg:
			t.store(v, from)
		case effect.Is(t.info.TypeOf(lhs.X), "net/http", "Client"):
			if v.Name() == "Transport" {
				t.assign(lhs.X, from)
			}
		case isResponseBody(t.info, lhs):
			t.assign(lhs.X, value{origins: unknown})
		default: // Another package's struct may do its I/O through the value that is set in it.
			t.assign(lhs.X, value{origins: func() Set { return derived(from.origins()) & FromAio }})
		}
	}
}

func (t *Tracer) collectFields(literal *ast.CompositeLit) {
	owner := effect.TypeName(t.info.TypeOf(literal))
	if owner == nil || owner.Pkg() != t.pass.Pkg || !isStruct(owner.Type()) {
		return
	}
	for i, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			t.assign(pair.Key, t.valueOf(pair.Value))
		} else {
			t.store(owner.Type().Underlying().(*types.Struct).Field(i), t.valueOf(element))
		}
	}
}

func (t *Tracer) collectArguments(call *ast.CallExpr) {
	fn := typeutil.StaticCallee(t.info, call)
	if fn != nil && fn.Pkg() == t.pass.Pkg && !t.isMethodExpression(call.Fun) {
		t.Pass(fn.Signature(), call.Args)
	}
}

func (t *Tracer) isMethodExpression(e ast.Expr) bool {
	selector, _ := ast.Unparen(e).(*ast.SelectorExpr)
	sel := t.info.Selections[selector]
	return sel != nil && sel.Kind() == types.MethodExpr
}

// Pass records a call of a function of this package. New finds those that name their callee.
func (t *Tracer) Pass(sig *types.Signature, args []ast.Expr) {
	params := sig.Params()
	for i, arg := range args {
		if params.Len() > 0 {
			t.store(params.At(min(i, params.Len()-1)), t.valueOf(arg))
		}
	}
}
