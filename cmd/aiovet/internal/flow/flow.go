// Package flow works out which functions of a package run on an event loop,
// and what in them would stop it.
//
// Where it cannot tell, it assumes the harmless answer: a function value that
// it cannot trace does nothing, and a lock is held only if it is on every path.
//
// Each function is a list of steps: its calls and its channel operations. Edges lead
// from a step to the functions that it runs, and say where each of them runs. Summaries
// spread along the edges until none changes. The findings are then the faulty steps
// that can be reached from a task or a callback.
package flow

import (
	"go/ast"
	"go/types"
	"reflect"

	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
	"github.com/aio/aio/cmd/aiovet/internal/ignore"
	"github.com/aio/aio/cmd/aiovet/internal/library"
	"github.com/aio/aio/cmd/aiovet/internal/origin"
	"github.com/aio/aio/cmd/aiovet/internal/source"
)

// Analyzer yields a *Result, and passes a summary of each exported function on
// to the packages that import it.
var Analyzer = &analysis.Analyzer{
	Name:       "aioflow",
	Doc:        "find what runs on an aio event loop",
	Run:        run,
	FactTypes:  []analysis.Fact{new(effect.Summary), new(library.Wait), new(library.Methods), new(source.UserPackage), new(Interfaces)},
	ResultType: reflect.TypeFor[*Result](),
}

// A Result is what there is to report about a package.
type Result struct {
	Findings []Finding // in source order
	Ignores  *ignore.Set
}

// A graph holds the functions of one package, and what is known about its variables.
type graph struct {
	pass     *analysis.Pass
	info     *types.Info
	ignores  *ignore.Set
	funcs    []*function
	declared map[*types.Func]*function
	literals map[*ast.FuncLit]*function
	vars     map[*types.Var]*variable
	buffered map[types.Object]bool // the local variables that hold a channel with a capacity

	groups     map[*ast.CallExpr]*variable // the routers that calls make from others
	defaultMux variable                    // http.DefaultServeMux

	methods   map[string]*InterfaceMethod // those of the user's interfaces, by key
	handovers []handover

	origins *origin.Tracer // nil until it is known which functions are tasks
}

// A function is a declaration, a literal, or the initialisers of a var declaration.
type function struct {
	node    ast.Node
	sig     *types.Signature // nil for initialisers
	body    *ast.BlockStmt   // nil for initialisers
	steps   []*step          // in order of evaluation, without those of its literals
	nested  []*function      // the literals written directly in it
	returns []ast.Expr       // the functions and handlers that it returns
	summary effect.Summary

	returnsPinned bool // it can return under runtime.LockOSThread
}

func run(pass *analysis.Pass) (any, error) {
	kind := source.Of(pass)
	if kind == source.Library {
		library.Export(pass)
	}
	if kind != source.User {
		return &Result{Ignores: ignore.Read(pass.Fset, nil)}, nil
	}
	pass.ExportPackageFact(new(source.UserPackage))
	library.ExportGenerated(pass)

	g := &graph{
		pass:     pass,
		info:     pass.TypesInfo,
		ignores:  ignore.Read(pass.Fset, pass.Files),
		declared: map[*types.Func]*function{},
		literals: map[*ast.FuncLit]*function{},
		vars:     map[*types.Var]*variable{},
		buffered: map[types.Object]bool{},
		groups:   map[*ast.CallExpr]*variable{},
		methods:  map[string]*InterfaceMethod{},
	}
	g.importInterfaces()
	for _, file := range pass.Files {
		g.collectBuffered(file)
		g.collectFuncs(file)
		g.collectVars(file)
	}

	g.fixpoint(g.link, g.learnParams, g.learnRelease)
	g.traceOrigins()
	for _, f := range g.funcs {
		g.trackHolds(f)
	}
	// Parameters again, now that it is known what is held while they run.
	g.fixpoint(g.link, g.learnParams, g.learnAwaits)
	g.collectHandovers()
	g.learnImplementations() // A method that turns out to be offloaded must not have been taken to block.
	for again := true; again; again = g.learnImplementations() {
		g.fixpoint(g.learnBlocks)
		g.fixpoint(g.learnCalls)
	}

	findings := g.findings()
	g.exportFacts()
	g.exportInterfaces()
	return &Result{Findings: findings, Ignores: g.ignores}, nil
}

// fixpoint applies the rules to every function until none learns anything new.
// Summaries only grow, so it ends, recursion or not.
func (g *graph) fixpoint(rules ...func(*function) (changed bool)) {
	for again := true; again; {
		again = false
		for _, rule := range rules {
			for _, f := range g.funcs {
				again = rule(f) || again
			}
		}
	}
}

func (g *graph) exportFacts() {
	for obj, f := range g.declared {
		if !obj.Exported() {
			continue
		}
		fact := f.summary
		fact.Returned = g.returned(f)
		if !fact.IsZero() {
			g.pass.ExportObjectFact(obj, &fact)
		}
	}
}
