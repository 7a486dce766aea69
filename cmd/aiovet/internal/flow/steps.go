package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A step is a call, a range over a function, or a channel operation that waits.
type step struct {
	node     ast.Node
	callee   ast.Expr // nil for a channel operation
	what     string   // the channel operation
	cure     string   // and what to do instead
	deferred bool
	inGo     bool // the call of a go statement

	edges []edge      // set by link
	held  effect.Hold // set by trackHolds
}

func (g *graph) collectFuncs(file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if obj, ok := g.info.Defs[decl.Name].(*types.Func); ok && decl.Body != nil {
				g.declared[obj] = g.addFunc(decl, decl.Body, obj.Signature())
			}
		case *ast.GenDecl:
			if decl.Tok == token.VAR {
				f := &function{node: decl}
				g.funcs = append(g.funcs, f)
				g.collectSteps(f, decl)
			}
		}
	}
}

func (g *graph) addFunc(node ast.Node, body *ast.BlockStmt, sig *types.Signature) *function {
	f := &function{node: node, sig: sig, body: body}
	for i := range sig.Params().Len() {
		if v := g.variable(sig.Params().At(i)); v != nil {
			v.param = &param{owner: f, index: i}
			v.writes++
		}
	}
	g.funcs = append(g.funcs, f)
	g.collectSteps(f, body)
	return f
}

func (g *graph) collectSteps(f *function, root ast.Node) {
	selected := map[ast.Node]bool{} // channel operations that their select answers for
	stmtOf := map[*ast.CallExpr]ast.Stmt{}
	waits := func(n ast.Node, what, cure string) {
		if !selected[n] {
			f.steps = append(f.steps, &step{node: n, what: what, cure: cure})
		}
	}

	enter := func(n ast.Node) {
		switch n := n.(type) {
		case *ast.GoStmt:
			stmtOf[n.Call] = n
		case *ast.DeferStmt:
			stmtOf[n.Call] = n
		case *ast.SelectStmt:
			if !markCases(n, selected) {
				waits(n, "select without default", "use async.Select")
			}
		case *ast.RangeStmt:
			if isChan(g.info.TypeOf(n.X)) {
				waits(n, "range over a channel", "call async.Recv in a loop, or use a queue.Queue")
			} else if isFunc(g.info.TypeOf(n.X)) {
				f.steps = append(f.steps, &step{node: n, callee: n.X})
			}
		case *ast.ReturnStmt:
			if len(n.Results) == 1 && holdsFuncs(g.info.TypeOf(n.Results[0])) {
				f.returns = append(f.returns, n.Results[0])
			}
		}
	}
	leave := func(n ast.Node) {
		switch n := n.(type) {
		case *ast.FuncLit:
			g.literals[n] = g.addFunc(n, n.Body, g.info.TypeOf(n).(*types.Signature))
			f.nested = append(f.nested, g.literals[n])
		case *ast.SendStmt:
			if !g.hasRoom(n, root) {
				waits(n, "channel send", "use async.Send")
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				waits(n, "channel receive", g.receiveCure(n.X))
			}
		case *ast.CallExpr:
			if fun := g.info.Types[n.Fun]; !fun.IsType() && !fun.IsBuiltin() {
				_, inGo := stmtOf[n].(*ast.GoStmt)
				_, deferred := stmtOf[n].(*ast.DeferStmt)
				f.steps = append(f.steps, &step{node: n, callee: n.Fun, inGo: inGo, deferred: deferred})
			}
		}
	}
	walk(root, enter, leave)
}

func (g *graph) receiveCure(channel ast.Expr) string {
	if call, ok := ast.Unparen(channel).(*ast.CallExpr); ok {
		if fn, ok := typeutil.Callee(g.info, call).(*types.Func); ok && fn.Pkg() != nil {
			switch path := fn.Pkg().Path(); {
			case path == "time" && fn.Name() == "After":
				return "use async.Sleep"
			case strings.HasPrefix(path, effect.Module+"/") && fn.Name() == "Done":
				return "use Await or async.Wait"
			}
		}
	}
	return "use async.Recv"
}

// markCases adds the channel operations of a select's cases to the set.
func markCases(sel *ast.SelectStmt, set map[ast.Node]bool) (hasDefault bool) {
	for _, clause := range sel.Body.List {
		switch comm := clause.(*ast.CommClause).Comm.(type) {
		case nil:
			hasDefault = true
		case *ast.SendStmt:
			set[comm] = true
		case *ast.ExprStmt:
			set[ast.Unparen(comm.X)] = true
		case *ast.AssignStmt:
			set[ast.Unparen(comm.Rhs[0])] = true
		}
	}
	return hasDefault
}

// walk calls enter before a node's children and leave after them. It does not
// look inside function literals.
func walk(root ast.Node, enter, leave func(ast.Node)) {
	var stack []ast.Node
	ast.Inspect(root, func(n ast.Node) bool {
		switch n.(type) {
		case nil:
			leave(stack[len(stack)-1])
			stack = stack[:len(stack)-1]
		case *ast.FuncLit:
			leave(n)
			return false
		default:
			enter(n)
			stack = append(stack, n)
		}
		return true
	})
}

func isChan(t types.Type) bool {
	_, ok := shape(t).(*types.Chan)
	return ok
}

func isPointer(t types.Type) bool {
	_, ok := shape(t).(*types.Pointer)
	return ok
}

func isFunc(t types.Type) bool {
	_, ok := shape(t).(*types.Signature)
	return ok
}

// shape returns the underlying type of t. For a type parameter it is that of a
// type in the constraint: code that calls or ranges over one compiles only if they all agree.
func shape(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	switch u := t.Underlying().(type) {
	case *types.Union:
		return shape(u.Term(0).Type())
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			if s := shape(embedded); s != nil {
				return s
			}
		}
		return nil
	default:
		return u
	}
}
