package library

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A body gathers what one function does.
type body struct {
	*graph
	node     *node
	receives bool // it has a channel receive, or a select, that can wait
	watches  bool // it asks a context when it ends
	mayLeave bool // a statement so far can return without an error
}

func (g *graph) collectBodies(file *ast.File) {
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.FuncDecl)
		if !ok || decl.Body == nil {
			continue
		}
		fn := g.info.Defs[decl.Name].(*types.Func)
		n := nodeFor(g, g.funcs, fn)
		n.hasContext = effect.TakesContext(fn.Signature())
		n.named = namesAWait(fn.Name())
		g.collectBody(n, decl.Body, holdsConn(fn.Signature().Recv()))
	}
}

// collectBody finds the calls of a function, and whether it waits by itself. It does if it watches its context
// while it receives, or on behalf of a connection, whose reads are usually out of sight behind an io.Reader.
func (g *graph) collectBody(n *node, block *ast.BlockStmt, hasConn bool) {
	b := &body{graph: g, node: n}
	for _, stmt := range block.List {
		b.visit(stmt, true)
	}
	n.Waits = n.hasContext && b.watches && (b.receives || hasConn)
	n.Reaches = n.Waits || b.receives
}

// visit looks at root, which runs on every path that succeeds if certain is set.
func (b *body) visit(root ast.Node, certain bool) {
	if root == nil {
		return
	}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			return false
		case *ast.FuncLit:
			literal := nodeFor(b.graph, b.literals, n)
			literal.hasContext = b.node.hasContext || effect.TakesContext(b.info.TypeOf(n).(*types.Signature))
			b.collectBody(literal, n.Body, false)
			return false
		case *ast.IfStmt:
			b.visit(n.Init, certain)
			b.visit(n.Cond, false)
			b.visit(n.Body, false)
			b.visit(n.Else, false)
			return false
		case *ast.SelectStmt:
			b.visitSelect(n)
			return false
		case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.BinaryExpr:
			if certain {
				b.visit(n, false)
				return false
			}
		case *ast.ReturnStmt:
			b.mayLeave = b.mayLeave || (!certain && !b.fails(n))
		case *ast.UnaryExpr:
			b.receives = b.receives || n.Op == token.ARROW
		case *ast.CallExpr:
			b.visitCall(n, certain && !b.mayLeave)
		}
		return true
	})
}

func (b *body) visitSelect(stmt *ast.SelectStmt) {
	before, hasDefault := b.receives, false
	for _, clause := range stmt.Body.List {
		comm := clause.(*ast.CommClause).Comm
		hasDefault = hasDefault || comm == nil
		b.visit(comm, false)
	}
	b.receives = before || !hasDefault
	for _, clause := range stmt.Body.List {
		for _, inner := range clause.(*ast.CommClause).Body {
			b.visit(inner, false)
		}
	}
}

func (b *body) visitCall(expr *ast.CallExpr, certain bool) {
	if fn, ok := typeutil.Callee(b.info, expr).(*types.Func); ok {
		switch effect.Key(fn) {
		case "context.Context.Done", "context.Context.Deadline", "context.AfterFunc":
			b.watches = true
		}
	}
	if callee := b.callee(expr.Fun); callee != nil {
		b.node.calls = append(b.node.calls, call{callee, certain})
	}
}

// fails reports whether a return statement evidently gives an error: one that it names or builds.
func (b *body) fails(stmt *ast.ReturnStmt) bool {
	if len(stmt.Results) == 0 {
		return false
	}
	last := stmt.Results[len(stmt.Results)-1]
	if made, ok := last.(*ast.CallExpr); ok {
		fn := typeutil.StaticCallee(b.info, made)
		return fn != nil && (effect.Key(fn) == "errors.New" || effect.Key(fn) == "fmt.Errorf")
	}
	return effect.IsError(b.info.TypeOf(last))
}

// functionArguments yields the functions that a call passes to a function of this package, each with its parameter.
func (g *graph) functionArguments(expr *ast.CallExpr) iter.Seq2[*types.Var, ast.Expr] {
	return func(yield func(*types.Var, ast.Expr) bool) {
		fn := typeutil.StaticCallee(g.info, expr)
		if fn == nil || fn.Pkg() != g.pass.Pkg || fn.Signature().Params().Len() != len(expr.Args) {
			return
		}
		for i, arg := range expr.Args {
			if isFunc(g.info.TypeOf(arg)) && !yield(fn.Signature().Params().At(i), arg) {
				return
			}
		}
	}
}

// namesAWait reports whether the first word of a name says that the function waits.
func namesAWait(name string) bool {
	if name == "Serve" {
		return true
	}
	for _, word := range []string{"Wait", "Recv", "Receive"} {
		rest, ok := strings.CutPrefix(name, word)
		if ok && (rest == "" || ast.IsExported(rest)) {
			return true
		}
	}
	return false
}

// holdsConn reports whether a receiver, which may be nil, has a net.Conn as a field.
func holdsConn(recv *types.Var) bool {
	if recv == nil {
		return false
	}
	owner := effect.TypeName(recv.Type())
	return owner != nil && hasField(owner.Type(), func(t types.Type) bool { return effect.Is(t, "net", "Conn") })
}
