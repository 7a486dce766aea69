package flow

import (
	"go/ast"
	"go/constant"
	"go/types"
)

// collectBuffered finds the variables that are declared as make(chan T, n), and never given another value.
func (g *graph) collectBuffered(file *ast.File) {
	for n := range ast.Preorder(file) {
		stmt, ok := n.(*ast.AssignStmt)
		if !ok {
			continue
		}
		for i, lhs := range stmt.Lhs {
			if name, ok := lhs.(*ast.Ident); ok && isChan(g.info.TypeOf(name)) {
				g.buffered[g.info.ObjectOf(name)] = g.info.Defs[name] != nil && g.hasCapacity(nth(stmt.Rhs, i, len(stmt.Lhs)))
			}
		}
	}
}

func (g *graph) hasCapacity(channel ast.Expr) bool {
	call, ok := channel.(*ast.CallExpr)
	if !ok || !g.isBuiltin(call, "make") || len(call.Args) != 2 {
		return false
	}
	capacity := g.info.Types[call.Args[1]].Value
	return capacity == nil || constant.Sign(capacity) > 0
}

// hasRoom reports whether a send in body hands over a result, on a channel that was made with room for it.
func (g *graph) hasRoom(send *ast.SendStmt, body ast.Node) bool {
	name, ok := send.Chan.(*ast.Ident)
	return ok && g.buffered[g.info.Uses[name]] && !repeats(send, body, g.info.Uses[name])
}

// repeats reports whether n stands in a loop of body, and v is declared outside that loop.
func repeats(n, body ast.Node, v types.Object) bool {
	for loop := range ast.Preorder(body) {
		switch loop.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			if within(n, loop) && !declaredIn(v, loop) {
				return true
			}
		}
	}
	return false
}
