package flow

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// This file follows calls through the user's own interfaces, where the package does not show what a value is.
//
// A method of such an interface blocks if it does in a type that the program converts to the interface. The call and the
// conversion are often in packages that know nothing of each other, so each package passes on both, and the first that
// knows of both reports: at the call if that is its own, and otherwise where it hands the value over.

// Interfaces is what a package and those below it know about the methods of the user's interfaces, sorted by key.
type Interfaces struct{ Methods []InterfaceMethod }

// AFact lets Interfaces travel between packages as an analysis fact.
func (*Interfaces) AFact() {}

// An InterfaceMethod is an entry of Interfaces.
type InterfaceMethod struct {
	Key     string         // as effect.Key spells it
	Summary effect.Summary // of all its implementations together
	// Offloaded says that one implementation awaits, and wraps another. The ones that block may be meant for it alone.
	Offloaded bool
	OnLoopAt  string // a call that runs on the loop and has not been reported
}

// A handover is an expression whose value becomes one of an interface of the user's.
type handover struct {
	expr           ast.Expr
	method         *InterfaceMethod
	name           string // the method's
	implementation target
	wraps          bool // The value has a field of the interface's type.
}

// interfaceMethod returns the record of fn, or nil unless it is a method of one of the user's named interfaces.
func (g *graph) interfaceMethod(fn *types.Func) *InterfaceMethod {
	recv := fn.Signature().Recv()
	if recv == nil || fn.Pkg() == nil || !types.IsInterface(recv.Type()) || effect.TypeName(recv.Type()) == nil || !g.isUsers(fn.Pkg()) {
		return nil
	}
	return g.methodByKey(effect.Key(fn))
}

func (g *graph) methodByKey(key string) *InterfaceMethod {
	if g.methods[key] == nil {
		g.methods[key] = &InterfaceMethod{Key: key, Summary: effect.Summary{Calls: []effect.Call{{Method: key}}}}
	}
	return g.methods[key]
}

func (g *graph) importInterfaces() {
	for _, imported := range g.pass.Pkg.Imports() {
		var fact Interfaces
		g.pass.ImportPackageFact(imported, &fact)
		for _, known := range fact.Methods {
			m := g.methodByKey(known.Key)
			m.OnLoopAt = cmp.Or(m.OnLoopAt, known.OnLoopAt)
			m.add(known.Summary.Blocks, known.Summary.Calls, known.Offloaded)
		}
	}
}

func (g *graph) exportInterfaces() {
	var fact Interfaces
	for _, key := range slices.Sorted(maps.Keys(g.methods)) {
		fact.Methods = append(fact.Methods, *g.methods[key])
	}
	g.pass.ExportPackageFact(&fact)
}

// add records what one implementation does, and reports whether any of that is new.
func (m *InterfaceMethod) add(blocks string, calls []effect.Call, offloaded bool) bool {
	before := m.Summary.Blocks
	m.Offloaded = m.Offloaded || offloaded
	if m.Summary.Blocks = cmp.Or(m.Summary.Blocks, blocks); m.Offloaded {
		m.Summary.Blocks, m.Summary.Calls = "", nil
		return false
	}
	return m.Summary.AddCalls(calls, "") || m.Summary.Blocks != before
}

// blocks returns how the implementation blocks, or "". A library's HTTP client may be one from package web.
func (h handover) blocks() string {
	if h.implementation.Cure != "" && !h.implementation.viaHTTP {
		return h.implementation.name
	}
	return h.implementation.Blocks
}

// learnImplementations reports whether it has learnt anything new about a method of an interface.
func (g *graph) learnImplementations() (changed bool) {
	for _, h := range g.handovers {
		if !g.ignores.Has(h.expr.Pos()) {
			changed = h.method.add(h.blocks(), h.implementation.Calls, h.wraps && h.implementation.Awaits != "") || changed
		}
	}
	return changed
}

// learnCalls finds the methods of the user's interfaces that f calls, and that are not known to block.
func (g *graph) learnCalls(f *function) (changed bool) {
	for _, e := range f.edges(effect.Inline) {
		if g.isOpen(e) {
			changed = f.summary.AddCalls(e.Calls, g.place(e.at)) || changed
		}
	}
	return changed
}

// isOpen reports whether an edge's calls of interfaces may yet have to be reported.
func (g *graph) isOpen(e edge) bool { return e.Blocks == "" && !g.ignores.Has(e.at.Pos()) }

// noteOnLoop records the calls of interfaces at the end of an edge that runs on the loop.
func (g *graph) noteOnLoop(e edge) {
	if e.local != nil || !g.isOpen(e) {
		return
	}
	for _, call := range e.Calls {
		m := g.methodByKey(call.Method)
		m.OnLoopAt = cmp.Or(m.OnLoopAt, call.At, g.place(e.at))
	}
}

// blockingHandovers finds the values that this package hands to an interface whose method another package calls on the loop.
func (g *graph) blockingHandovers() (faults []Finding) {
	for again := true; again; {
		again = false
		for _, outer := range slices.Sorted(maps.Keys(g.methods)) {
			if m := g.methods[outer]; m.OnLoopAt != "" && m.Summary.Blocks == "" {
				for _, call := range m.Summary.Calls {
					inner := g.methodByKey(call.Method)
					again = again || inner.OnLoopAt == ""
					inner.OnLoopAt = cmp.Or(inner.OnLoopAt, call.At, m.OnLoopAt)
				}
			}
		}
	}
	for _, h := range g.handovers {
		if m := h.method; m.OnLoopAt != "" && m.Summary.Blocks != "" && h.blocks() != "" && !g.ignores.Has(h.expr.Pos()) {
			faults = append(faults, Finding{Node: h.expr, What: "this value's " + h.name + ", called at " + m.OnLoopAt + ",", Cause: h.blocks()})
			m.OnLoopAt = ""
		}
	}
	return faults
}
