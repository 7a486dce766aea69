package library

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A graph holds everything in one package that can be called.
type graph struct {
	pass     *analysis.Pass
	info     *types.Info
	nodes    []*node
	types    []*types.TypeName // those declared at the top level of the files
	funcs    map[*types.Func]*node
	literals map[*ast.FuncLit]*node
	vars     map[*types.Var]*node
	methods  map[*types.TypeName]map[string]*node
}

// A node is a function, a variable that holds functions, or a method of an interface.
type node struct {
	Wait
	calls []call // its callees, its values, or its implementations

	isInterface bool // it waits only if all of calls do
	hasContext  bool // it waits if one of calls does
	named       bool // it waits if it reaches a wait
}

// A call leads to a node.
type call struct {
	*node
	certain bool // it is made on every path that succeeds
}

// solve builds the graph of the files, and spreads the waits through it until
// nothing changes. A Wait only gains, so that ends.
func solve(pass *analysis.Pass, files []*ast.File) *graph {
	g := &graph{
		pass:     pass,
		info:     pass.TypesInfo,
		funcs:    map[*types.Func]*node{},
		literals: map[*ast.FuncLit]*node{},
		vars:     map[*types.Var]*node{},
		methods:  map[*types.TypeName]map[string]*node{},
	}
	for _, file := range files {
		g.collectTypes(file)
	}
	for _, file := range files {
		g.collectBodies(file)
		g.collectStores(file)
	}
	for _, owner := range g.types {
		g.collectMethods(owner)
	}
	for again := true; again; {
		again = false
		for _, n := range g.nodes {
			before := n.Wait
			n.learn()
			again = again || n.Wait != before
		}
	}
	return g
}

func (n *node) learn() {
	all := Wait{Reaches: true, Always: true, Waits: true}
	for _, c := range n.calls {
		n.HTTP = n.HTTP || c.HTTP
		if n.isInterface {
			all = Wait{Reaches: all.Reaches && c.Reaches, Always: all.Always && c.Always, Waits: all.Waits && c.Waits}
			continue
		}
		n.Reaches = n.Reaches || c.Reaches
		n.Always = n.Always || (c.certain && c.Always)
		n.Waits = n.Waits || (n.hasContext && c.Waits)
	}
	if n.isInterface && len(n.calls) > 0 {
		n.Reaches, n.Always, n.Waits = all.Reaches, all.Always, all.Waits
	}
	n.Waits = n.Waits || n.Always || (n.named && n.Reaches)
}

// nodeFor returns the node that a map has for key, and adds one if there is none.
func nodeFor[K comparable](g *graph, nodes map[K]*node, key K) *node {
	if nodes[key] == nil {
		nodes[key] = &node{}
		g.nodes = append(g.nodes, nodes[key])
	}
	return nodes[key]
}

func (g *graph) variable(v *types.Var) *node {
	n := nodeFor(g, g.vars, v.Origin())
	n.hasContext = true // It passes on whatever its values do.
	return n
}

// callee returns the node that an expression of function type stands for, or nil.
func (g *graph) callee(e ast.Expr) *node {
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		return nodeFor(g, g.literals, e)
	case *ast.IndexExpr:
		return g.callee(e.X)
	case *ast.IndexListExpr:
		return g.callee(e.X)
	case *ast.CallExpr:
		if g.info.Types[e.Fun].IsType() {
			return g.callee(e.Args[0])
		}
	case *ast.SelectorExpr:
		sel := g.info.Selections[e]
		if sel != nil && sel.Kind() != types.FieldVal {
			return g.method(sel.Recv(), sel.Obj().(*types.Func), sel.Index())
		}
		return g.callee(e.Sel)
	case *ast.Ident:
		switch obj := g.info.ObjectOf(e).(type) {
		case *types.Var:
			return g.variable(obj)
		case *types.Func:
			return g.function(obj, nil, nil)
		}
	}
	return nil
}

// function returns the node of a declared function, of this package or another.
func (g *graph) function(fn *types.Func, recv types.Type, index []int) *node {
	if fn.Pkg() == g.pass.Pkg {
		return nodeFor(g, g.funcs, fn.Origin())
	}
	if listed := effect.Listed(fn); listed != nil && listed.Cure != "" {
		return &node{Wait: Wait{Reaches: true, Always: true, Waits: true, HTTP: effect.IsClientCall(fn)}}
	}
	wait, _ := imported(g.pass, fn, recv, index)
	return &node{Wait: wait}
}

// collectStores records which functions are put in which variables, fields and parameters.
func (g *graph) collectStores(file *ast.File) {
	store := func(to *node, value ast.Expr) {
		if to == nil || !isFunc(g.info.TypeOf(value)) {
			return
		}
		if from := g.callee(value); from != nil {
			to.calls = append(to.calls, call{node: from})
		}
	}
	assign := func(lhs, value ast.Expr) {
		if isFunc(g.info.TypeOf(value)) {
			store(g.callee(lhs), value)
		}
	}
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for i, value := range n.Rhs {
				assign(n.Lhs[i], value)
			}
		case *ast.ValueSpec:
			for i, value := range n.Values {
				assign(n.Names[i], value)
			}
		case *ast.KeyValueExpr:
			assign(n.Key, n.Value)
		case *ast.CallExpr:
			for param, arg := range g.functionArguments(n) {
				store(g.variable(param), arg)
			}
		}
	}
}

func isFunc(t types.Type) bool {
	if t == nil {
		return false
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}
