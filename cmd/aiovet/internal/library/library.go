// Package library finds the calls that wait in modules that the user did not write.
//
// A library is not held to every channel operation in it, since loggers and
// tracers have those on paths that never wait. A function is reported only if
//
//   - it takes a context, and the calls that pass one on lead to a wait; or
//   - it waits on every path but those that fail; or
//   - its name is Serve, or begins with Wait, Recv or Receive, and it can reach a wait.
//
// A method of an interface waits if it does in every type of the interface's
// package that implements it. A function value waits if one that the package
// stores in the same variable or field does.
package library

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A Wait says whether a function waits. The zero value says that it does not.
type Wait struct {
	Reaches bool // some path leads to a wait or a channel receive
	Always  bool // every path that succeeds waits
	Waits   bool // one of the package's three rules holds
	HTTP    bool // some path leads to an http.Client, which may be one from package web
}

// AFact lets a Wait travel between packages as an analysis fact.
func (*Wait) AFact() {}

// Methods holds the methods of a type for which their declaration does not
// answer: those of an interface, and those of an embedded function value.
// It is sorted by name.
type Methods struct{ List []Method }

// A Method is an entry of Methods.
type Method struct {
	Name string
	Wait
}

// AFact lets Methods travel between packages as an analysis fact.
func (*Methods) AFact() {}

// Export records which functions and methods of a library wait. A library that
// is built on aio is taken to await instead.
func Export(pass *analysis.Pass) {
	if slices.ContainsFunc(pass.Pkg.Imports(), func(p *types.Package) bool { return effect.InAio(p.Path()) }) {
		return
	}
	g := solve(pass, pass.Files)
	for fn, n := range g.funcs {
		if fn.Exported() && n.Wait != (Wait{}) {
			pass.ExportObjectFact(fn, new(n.Wait))
		}
	}
	g.exportMethods()
}

// ExportGenerated records which methods wait in the interfaces of a user's generated files, such as gRPC clients.
func ExportGenerated(pass *analysis.Pass) {
	byHand := func(file *ast.File) bool { return !ast.IsGenerated(file) }
	solve(pass, slices.DeleteFunc(slices.Clone(pass.Files), byHand)).exportMethods()
}

func (g *graph) exportMethods() {
	for owner, methods := range g.methods {
		var fact Methods
		for _, name := range slices.Sorted(maps.Keys(methods)) {
			if wait := methods[name].Wait; wait != (Wait{}) && ast.IsExported(name) {
				fact.List = append(fact.List, Method{name, wait})
			}
		}
		if len(fact.List) > 0 {
			g.pass.ExportObjectFact(owner, &fact)
		}
	}
}

// A Call is a call of a library that waits.
type Call struct {
	Name string // as messages spell it
	Cure string
	HTTP bool // as in Wait
}

// Lookup reports whether a call of fn waits. For a method, sel is how it is selected.
func Lookup(pass *analysis.Pass, fn *types.Func, sel *types.Selection) (Call, bool) {
	wait, owner := imported(pass, fn, nil, nil)
	if sel != nil {
		wait, owner = imported(pass, fn, sel.Recv(), sel.Index())
	}
	call := Call{Name: effect.Name(fn), Cure: cmp.Or(cures[effect.Key(fn)], effect.Offload), HTTP: wait.HTTP}
	if owner != nil {
		call.Name = owner.Pkg().Name() + "." + owner.Name() + "." + fn.Name()
	}
	// Closing waits only for the library's own goroutines to notice, unless it needs a context for that.
	closes := (fn.Name() == "Close" || fn.Name() == "Stop") && !effect.TakesContext(fn.Signature())
	return call, wait.Waits && !closes || slices.Contains(unseen, effect.Key(fn))
}

// imported returns the recorded fact about fn. For a method that is selected
// from recv by index, it also returns the type that answered for it, if one did.
func imported(pass *analysis.Pass, fn *types.Func, recv types.Type, index []int) (Wait, *types.TypeName) {
	if recv != nil {
		receivers := []types.Type{recv}
		for _, field := range effect.EmbeddedPath(recv, index) {
			receivers = append(receivers, field.Type())
		}
		for _, receiver := range receivers {
			var fact Methods
			owner := effect.TypeName(receiver)
			if owner == nil || owner.Pkg() == nil || !pass.ImportObjectFact(owner, &fact) {
				continue
			}
			i, found := slices.BinarySearchFunc(fact.List, fn.Name(), func(m Method, name string) int { return strings.Compare(m.Name, name) })
			if found {
				return fact.List[i].Wait, owner
			}
		}
	}
	var wait Wait
	if fn.Pkg() != nil {
		pass.ImportObjectFact(fn.Origin(), &wait)
	}
	wait.Waits = wait.Waits || slices.Contains(unseen, effect.Key(fn))
	return wait, nil
}

const (
	singleflight = "golang.org/x/sync/singleflight.Group.Do"
	gorilla      = "github.com/gorilla/websocket."
	coder        = "github.com/coder/websocket."
)

// unseen holds the calls that no rule sees. They wait only at times, or behind an io.Writer: for another caller with the same
// key, or for a WebSocket's peer.
var unseen = []string{
	singleflight,
	gorilla + "Conn.WriteMessage", gorilla + "Conn.WriteJSON", gorilla + "Conn.WriteControl", gorilla + "Conn.WritePreparedMessage",
	gorilla + "Conn.NextWriter", gorilla + "Conn.ReadMessage", gorilla + "Conn.ReadJSON", gorilla + "Conn.NextReader",
	coder + "Conn.Close", coder + "Conn.CloseNow", "github.com/coder/websocket/wsjson.Write",
}

// cures holds the calls for which aio has something better than a goroutine.
var cures = map[string]string{
	singleflight:                                   "use DoChan and async.Recv, or aio's package singleflight",
	"golang.org/x/sync/errgroup.Group.Wait":        "use async.WithGroup, or wait in async.ToGoroutine",
	"golang.org/x/sync/semaphore.Weighted.Acquire": "use lock.Semaphore, or " + effect.Offload,
	"golang.org/x/time/rate.Limiter.Wait":          "use Reserve and async.Sleep, or " + effect.Offload,
	"golang.org/x/time/rate.Limiter.WaitN":         "use ReserveN and async.Sleep, or " + effect.Offload,
}
