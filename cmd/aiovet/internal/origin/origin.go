// Package origin traces where a package's readers, writers, connections and clients come from.
//
// It ignores the order of statements. A variable, a parameter or a field has the
// origins of all that is ever put in it, and a container has those of its elements.
package origin

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
	"github.com/aio/aio/cmd/aiovet/internal/source"
)

// A Set holds the origins that a value can have. It is empty for nil.
type Set uint8

// The origins.
const (
	Aio     Set = 1 << iota // aio made it, so its I/O awaits
	FromAio                 // another package made it out of a value that aio made
	Socket                  // a connection or a listener for goroutines
	Stdin                   // the process's standard input
	HTTP                    // a client or a transport of net/http's own, or a response from one
	Outside                 // another of the user's packages supplies it
	AnyConn                 // a net.Conn of unknown origin, whose I/O either awaits or blocks
	Unknown
)

// Has reports whether s has one of the origins in other.
func (s Set) Has(other Set) bool { return s&other != 0 }

// Is reports whether s has one of the origins in other, and no different one that this package shows.
func (s Set) Is(other Set) bool { return s.Has(other) && s&^(other|Outside) == 0 }

// A Tracer holds the origins of one package's variables.
type Tracer struct {
	pass   *analysis.Pass
	info   *types.Info
	vars   map[*types.Var]Set
	stores []store
	values map[*types.Var][]value // those of stores, by variable
	open   map[*types.Var]bool    // the variables that can be set out of sight
}

// New returns a tracer that has read the package. Its answers are complete after Solve.
func New(pass *analysis.Pass) *Tracer {
	t := &Tracer{
		pass: pass, info: pass.TypesInfo,
		vars: map[*types.Var]Set{}, values: map[*types.Var][]value{}, open: map[*types.Var]bool{},
	}
	for _, file := range pass.Files {
		t.collect(file)
	}
	return t
}

// Add gives a variable an origin that the source does not show.
func (t *Tracer) Add(v *types.Var, s Set) {
	t.vars[v.Origin()] |= s
	t.open[v.Origin()] = true
}

// AddTask records that aio calls a function, so that the connection or the request that it gets is aio's.
func (t *Tracer) AddTask(sig *types.Signature) {
	for param := range sig.Params().Variables() {
		if effect.Is(param.Type(), "net", "Conn") || effect.Is(param.Type(), "net/http", "ResponseWriter") ||
			effect.Is(param.Type(), "net/http", "Request") {
			t.Add(param, Aio)
		}
	}
}

// Solve spreads the origins until nothing changes. The sets only grow, so it ends.
func (t *Tracer) Solve() {
	for again := true; again; {
		again = false
		for _, s := range t.stores {
			before := t.vars[s.to]
			t.vars[s.to] |= s.from.origins()
			again = again || t.vars[s.to] != before
		}
	}
}

// Of returns the origins of an expression.
func (t *Tracer) Of(e ast.Expr) Set {
	if !carries(t.info.TypeOf(e)) {
		return 0
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := t.info.ObjectOf(e).(*types.Var); ok {
			return t.ofVar(v)
		}
	case *ast.SelectorExpr:
		if v, ok := t.info.Uses[e.Sel].(*types.Var); ok && v.IsField() && v.Pkg() != t.pass.Pkg {
			return t.ofForeignField(e)
		}
		return t.Of(e.Sel)
	case *ast.CallExpr:
		return t.ofResult(e, 0)
	case *ast.CompositeLit:
		return t.ofLiteral(e)
	case *ast.IndexExpr:
		return t.Of(e.X)
	case *ast.SliceExpr:
		return t.Of(e.X)
	case *ast.StarExpr:
		return t.Of(e.X)
	case *ast.TypeAssertExpr:
		return t.Of(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return t.Of(e.X)
		}
	}
	return Unknown
}

// OfReceiver returns the origins of the value whose method e selects, which may be an embedded field of e.X.
func (t *Tracer) OfReceiver(e *ast.SelectorExpr) Set {
	sel := t.info.Selections[e]
	if sel == nil || sel.Kind() != types.MethodVal {
		return 0
	}
	s := t.Of(e.X)
	for _, field := range effect.EmbeddedPath(sel.Recv(), sel.Index()) {
		if field.Pkg() == t.pass.Pkg {
			s = t.ofVar(field)
		}
	}
	return s
}

func (t *Tracer) ofVar(v *types.Var) Set {
	s := t.vars[v.Origin()]
	switch name := v.Pkg().Path() + "." + v.Name(); {
	case isAioIO(v.Type()):
		return Aio
	case effect.Is(v.Type(), "net", "Conn") && s.Has(Outside|FromAio|Unknown):
		return s&(Aio|Socket) | AnyConn
	case isStruct(v.Type()) && !isHTTP(v.Type()):
		return s | Unknown // The zero value is usable, as a bytes.Buffer is.
	case v.Pkg() == t.pass.Pkg:
		return s
	case name == "os.Stdin":
		return Stdin
	case name == "net/http.DefaultClient", name == "net/http.DefaultTransport":
		return s | HTTP
	}
	return s | Unknown | t.outside(v)
}

// outside returns Outside if another of the user's packages declares obj.
func (t *Tracer) outside(obj types.Object) Set {
	if obj.Pkg() != t.pass.Pkg && t.pass.ImportPackageFact(obj.Pkg(), new(source.UserPackage)) {
		return Outside
	}
	return 0
}

// ofForeignField answers for a field of another package's struct, whose stores are out of sight.
func (t *Tracer) ofForeignField(e *ast.SelectorExpr) Set {
	outer := t.Of(e.X)
	if effect.Is(t.info.TypeOf(e.X), "net/http", "Request") && e.Sel.Name == "Body" && outer.Is(Aio) {
		return Aio
	}
	if isResponseBody(t.info, e) && (outer.Is(Aio) || outer.Is(HTTP)) {
		return outer
	}
	return derived(outer) | outer&Outside | t.outside(t.info.Uses[e.Sel])
}

// derived returns the origins of something that another package makes out of values with the given origins.
func derived(from Set) Set {
	if from.Has(Aio | FromAio) {
		return FromAio | Unknown
	}
	return Unknown
}

func (t *Tracer) ofLiteral(e *ast.CompositeLit) Set {
	var parts, transport Set
	for _, element := range e.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok {
			parts |= t.Of(element)
			continue
		}
		parts |= t.Of(pair.Value)
		if name, ok := pair.Key.(*ast.Ident); ok && name.Name == "Transport" {
			transport = t.Of(pair.Value)
		}
	}
	switch typ := t.info.TypeOf(e); {
	case isContainer(typ):
		return parts
	case transport != 0 && effect.Is(typ, "net/http", "Client"):
		return transport
	case isHTTP(typ):
		return HTTP
	}
	return derived(parts) | parts&Outside
}

// ofResult returns the origins of the i-th result of a call.
func (t *Tracer) ofResult(call *ast.CallExpr, i int) Set {
	var args Set
	for _, arg := range call.Args {
		args |= t.Of(arg)
	}
	if t.info.Types[call.Fun].IsType() {
		return args
	}
	switch callee := typeutil.Callee(t.info, call).(type) {
	case *types.Builtin:
		return t.ofBuiltin(call, callee.Name(), args)
	case *types.Func:
		if result := t.passedOn(callee, call); result != nil && i == 0 {
			return t.vars[result]
		}
		var recv Set
		if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			recv = t.OfReceiver(sel)
		}
		return t.ofFunction(callee, i, recv, args)
	}
	return Unknown
}

// passedOn returns the first result of the literal that ends a call, if fn gives that as its own, as ToGoroutine does.
func (t *Tracer) passedOn(fn *types.Func, call *ast.CallExpr) *types.Var {
	results := fn.Origin().Signature().Results()
	if fn.Pkg() == nil || !effect.InAio(fn.Pkg().Path()) || results.Len() == 0 || len(call.Args) == 0 {
		return nil
	}
	_, isGeneric := results.At(0).Type().(*types.TypeParam)
	literal, isLiteral := call.Args[len(call.Args)-1].(*ast.FuncLit)
	if !isGeneric || !isLiteral || literal.Type.Results.NumFields() != results.Len() {
		return nil
	}
	return t.info.TypeOf(literal).(*types.Signature).Results().At(0)
}

func (t *Tracer) ofBuiltin(call *ast.CallExpr, name string, args Set) Set {
	switch {
	case name == "append":
		return args
	case name == "make":
		return 0
	case name == "new" && t.info.Types[call.Args[0]].IsType() && isHTTP(t.info.TypeOf(call)):
		return HTTP
	}
	return Unknown
}

func (t *Tracer) ofFunction(fn *types.Func, i int, recv, args Set) Set {
	sig := fn.Origin().Signature()
	if fn.Pkg() == nil || i >= sig.Results().Len() {
		return Unknown
	}
	result := sig.Results().At(i)
	isInterfaceMethod := sig.Recv() != nil && types.IsInterface(sig.Recv().Type())
	switch {
	case effect.OpensSocket(fn):
		return Socket
	case effect.InAio(fn.Pkg().Path()) && isIO(result.Type()):
		return Aio
	case effect.IsClientCall(fn) && (recv == Aio || recv == HTTP):
		return recv
	case effect.IsDefaultClientCall(fn):
		return HTTP
	case fn.Name() == "Accept" && (recv == Aio || recv == Socket):
		return recv
	case effect.Wraps(fn) && args != 0:
		return args
	case fn.Pkg() == t.pass.Pkg && !isInterfaceMethod:
		return t.vars[result]
	}
	return derived(recv|args) | (recv|args)&Outside | t.outside(fn)
}
