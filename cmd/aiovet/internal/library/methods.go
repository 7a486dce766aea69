package library

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

func (g *graph) collectTypes(file *ast.File) {
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok && !spec.Assign.IsValid() && spec.Name.Name != "_" {
				g.types = append(g.types, g.info.Defs[spec.Name].(*types.TypeName))
			}
		}
	}
}

// collectMethods fills in g.methods for one type.
func (g *graph) collectMethods(owner *types.TypeName) {
	if iface, ok := owner.Type().Underlying().(*types.Interface); ok {
		g.collectImplementations(owner, iface)
		return
	}
	for sel := range types.NewMethodSet(types.NewPointer(owner.Type())).Methods() {
		if field := embeddedFunc(sel.Recv(), sel.Obj().(*types.Func), sel.Index()); field != nil {
			g.methodOf(owner, sel.Obj().Name()).calls = []call{{node: g.variable(field)}}
		}
	}
}

func (g *graph) collectImplementations(owner *types.TypeName, iface *types.Interface) {
	if iface.NumMethods() == 0 {
		return
	}
	for _, candidate := range g.types {
		t := types.NewPointer(candidate.Type())
		if types.IsInterface(candidate.Type()) || !implements(candidate, owner, iface) || decorates(candidate, owner) {
			continue
		}
		if OnlyQueues(t) && strings.HasSuffix(owner.Name(), "Cmdable") {
			continue
		}
		for m := range iface.Methods() {
			obj, index, _ := types.LookupFieldOrMethod(t, false, m.Pkg(), m.Name())
			n := g.methodOf(owner, m.Name())
			n.isInterface = true
			n.calls = append(n.calls, call{node: g.method(t, obj.(*types.Func), index)})
		}
	}
}

// OnlyQueues reports whether t is one of go-redis's pipelines. A pipeline implements Cmdable, but programs use that interface
// to stand for a client, so the clients alone answer for it.
func OnlyQueues(t types.Type) bool {
	name := effect.TypeName(t)
	return name != nil && name.Pkg() != nil && strings.Contains(name.Pkg().Path(), "go-redis") && strings.HasPrefix(name.Name(), "Pipeline")
}

func (g *graph) methodOf(owner *types.TypeName, name string) *node {
	if g.methods[owner] == nil {
		g.methods[owner] = map[string]*node{}
	}
	n := nodeFor(g, g.methods[owner], name)
	n.hasContext = true // It passes on whatever the method behind it does.
	return n
}

// method returns the node of the method fn, as selected from recv by index.
func (g *graph) method(recv types.Type, fn *types.Func, index []int) *node {
	if field := embeddedFunc(recv, fn, index); field != nil && field.Pkg() == g.pass.Pkg {
		return g.variable(field)
	}
	receiver := recv
	if path := effect.EmbeddedPath(recv, index); len(path) > 0 {
		receiver = path[len(path)-1].Type()
	}
	switch owner := effect.TypeName(receiver); {
	case effect.Is(receiver, "net", "Conn") && (fn.Name() == "Read" || fn.Name() == "Write"):
		return &node{Wait: Wait{Reaches: true, Waits: true}}
	case types.IsInterface(receiver) && owner != nil && owner.Pkg() == g.pass.Pkg:
		return g.methodOf(owner, fn.Name())
	}
	return g.function(fn, recv, index)
}

// embeddedFunc returns the embedded field of function type to which fn passes its context, or nil.
// Such a method does what the field does, which differs from one struct to the next: in go-redis,
// a client sends the command and a pipeline only queues it.
func embeddedFunc(recv types.Type, fn *types.Func, index []int) *types.Var {
	path := effect.EmbeddedPath(recv, index)
	if len(path) == 0 || !isFunc(path[len(path)-1].Type()) || !effect.TakesContext(fn.Signature()) {
		return nil
	}
	return path[len(path)-1]
}

// implements reports whether a pointer to candidate implements the interface.
// If either is generic, only the names of the methods are compared.
func implements(candidate, owner *types.TypeName, iface *types.Interface) bool {
	t := types.NewPointer(candidate.Type())
	if !isGeneric(candidate) && !isGeneric(owner) {
		return types.Implements(t, iface)
	}
	for m := range iface.Methods() {
		obj, _, _ := types.LookupFieldOrMethod(t, false, m.Pkg(), m.Name())
		if _, ok := obj.(*types.Func); !ok {
			return false
		}
	}
	return true
}

func isGeneric(name *types.TypeName) bool {
	named, ok := name.Type().(*types.Named)
	return ok && named.TypeParams().Len() > 0
}

// decorates reports whether candidate has a field of the interface's type. It then does what the other implementations do.
func decorates(candidate, iface *types.TypeName) bool {
	return hasField(candidate.Type(), func(t types.Type) bool { return effect.TypeName(t) == iface })
}

func hasField(t types.Type, matches func(types.Type) bool) bool {
	outer, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(outer.Fields()), func(field *types.Var) bool { return matches(field.Type()) })
}
