package flow

import (
	"go/ast"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
	"github.com/aio/aio/cmd/aiovet/internal/origin"
)

// traceOrigins works out where the package's connections and clients come from.
// It adds what only the edges show: the arguments of aio's tasks, and those of literals.
func (g *graph) traceOrigins() {
	origins := origin.New(g.pass)
	for _, f := range g.funcs {
		for _, e := range f.edges(effect.Task) {
			if e.local != nil {
				origins.AddTask(e.local.sig)
			}
		}
		for _, s := range f.steps {
			call, isCall := s.node.(*ast.CallExpr)
			for _, e := range s.edges {
				if isCall && e.by == nil && e.local != nil && e.local.sig.Params().Len() == len(call.Args) {
					origins.Pass(e.local.sig, call.Args)
				}
			}
		}
	}
	origins.Solve()
	g.origins = origins
}

// judgeIO returns callee with the summary that fits this call, where that depends on what the call reads or writes.
func (g *graph) judgeIO(callee target, call *ast.CallExpr) target {
	if g.origins == nil || callee.fn == nil || callee.skip != 0 {
		return callee
	}
	operand := func(index int) origin.Set {
		switch {
		case index == effect.Receiver && callee.method != nil:
			return g.origins.OfReceiver(callee.method)
		case index != effect.Receiver && index < len(call.Args):
			return g.origins.Of(call.Args[index])
		}
		return 0
	}

	switch cure := effect.LocksAround(callee.fn); {
	case cure != "" && operand(0).Is(origin.Aio):
		callee.Summary = &effect.Summary{Misuse: "holds a sync.Mutex while its connection or file awaits, which can freeze the loop; " + cure}
	case effect.IsClientCall(callee.fn):
		callee.Summary = g.judgeClient(callee, operand(effect.Receiver))
	case callee.viaHTTP:
		given := operand(effect.Receiver)
		for i := range call.Args {
			given |= operand(i) &^ origin.Outside
		}
		if given.Has(origin.Aio | origin.FromAio | origin.Outside) {
			callee.Summary = &effect.Summary{} // The library may have a client from package web.
		}
	}

	for _, index := range effect.Operands(callee.fn) {
		switch from := operand(index); {
		case from.Is(origin.Stdin):
			callee.Summary = &effect.Summary{Cure: effect.ReadStdin}
		case from.Is(origin.HTTP):
			callee.Summary = &effect.Summary{Cure: "read the response in async.ToGoroutine, or use a client from web.NewClient"}
		case from.Is(origin.Socket) && callee.fn.Name() == "Accept":
			callee.Summary = &effect.Summary{Cure: "use stream.Listen"}
		case from.Is(origin.Socket):
			callee.Summary = &effect.Summary{Cure: "use a connection from package stream, or stream.WrapConn"}
		case from.Is(origin.Aio|origin.AnyConn) && callee.Cure == "":
			callee.Summary = &effect.Summary{Awaits: callee.name}
		}
	}
	return callee
}

// judgeClient returns the summary of a request through an http.Client with the given origins.
func (g *graph) judgeClient(callee target, client origin.Set) *effect.Summary {
	if client == 0 && callee.method != nil && !isPointer(g.info.TypeOf(callee.method.X)) {
		client = origin.HTTP // The zero Client uses the default transport.
	}
	switch {
	case client.Is(origin.HTTP):
		return callee.Summary
	case client.Is(origin.Aio):
		return &effect.Summary{Awaits: callee.name}
	}
	return &effect.Summary{}
}
