package flow

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A place names a map: a variable, or a field that is reached from one.
type place struct{ root, field *types.Var }

// A start is a call that starts a task, with what the task and its jobs do to maps.
type start struct {
	*step
	starter *function
	edge    edge

	funcs  map[*function]bool // the functions that it runs, whose variables are its own
	uses   map[place]bool     // on the loop
	writes []write            // in its jobs
	locks  bool               // it takes a lock of some kind, which may guard the maps
}

// A write is a change to a map in a job.
type write struct {
	place
	expr   ast.Expr
	caller *function // the function that starts the job
	job    *step
}

// sharedMapWrites finds the jobs that write a map while a task can use it. A job that fills a map for the
// task that waits for it is fine, and so is one that has ended before the other tasks start.
func (g *graph) sharedMapWrites() (faults []Finding) {
	if !slices.ContainsFunc(g.funcs, (*function).startsJob) {
		return nil
	}
	var starts []*start
	for _, f := range g.funcs {
		for s, e := range f.edges(effect.Task) {
			if e.local != nil {
				t := &start{step: s, starter: f, edge: e, funcs: map[*function]bool{}, uses: map[place]bool{}}
				g.follow(t, s, e, nil, write{})
				starts = append(starts, t)
			}
		}
	}
	for _, t := range starts {
		for _, w := range t.writes {
			races := func(other *start) bool { return other.uses[w.place] && t.overlaps(other, w) }
			if !t.locks && slices.ContainsFunc(starts, races) {
				faults = append(faults, Finding{
					Node:   w.expr,
					What:   "a job's write to " + types.ExprString(w.expr),
					Misuse: "races with the tasks that use that map; return the result, and store it in the task",
				})
			}
		}
	}
	return faults
}

func (f *function) startsJob() bool {
	for range f.edges(effect.Job) {
		return true
	}
	return false
}

// overlaps reports whether the task other can run while t's job makes the write.
func (t *start) overlaps(other *start, w write) bool {
	if other.starter == w.caller && other.unused && other.edge.by.Starts == effect.OneTask && other.node.Pos() < w.job.node.Pos() {
		return true
	}
	if t.owns(w.root) || t.edge.by.Starts == effect.NoTask {
		return false
	}
	if other == t {
		return t.edge.by.Starts == effect.ManyTasks || t.repeatsWith(w.root)
	}
	first := t
	if other.node.Pos() < t.node.Pos() {
		first = other
	}
	return other.starter == t.starter && (other.step == t.step || (first.unused && first.edge.by.Awaits == ""))
}

// owns reports whether v is declared in a function that the task runs.
func (t *start) owns(v *types.Var) bool {
	for f := range t.funcs {
		if declaredIn(v, f.node) {
			return true
		}
	}
	return false
}

// repeatsWith reports whether the task is started, and left to run, in a loop that v is declared outside.
func (t *start) repeatsWith(v *types.Var) bool {
	return t.unused && repeats(t.node, t.starter.node, v)
}

// follow adds to t what the function at the end of an edge does. The map gives the variable that each
// parameter stands for, and inJob has the start of the job if the function runs in one.
func (g *graph) follow(t *start, s *step, e edge, passed map[*types.Var]*types.Var, inJob write) {
	t.locks = t.locks || strings.HasSuffix(e.name, "Lock") || strings.HasSuffix(e.name, "Acquire")
	f := e.local
	if f == nil || t.funcs[f] {
		return
	}
	t.funcs[f] = true
	passed = g.bind(s, e, passed)

	walk(f.body, func(n ast.Node) {
		if expr, ok := n.(ast.Expr); ok && inJob.job == nil && isMap(g.info.TypeOf(expr)) {
			t.uses[g.placeOf(expr, passed)] = true
		}
		for _, expr := range g.mapsChangedBy(n) {
			if at := g.placeOf(expr, passed); inJob.job != nil && at.root != nil {
				t.writes = append(t.writes, write{at, expr, inJob.caller, inJob.job})
			}
		}
	}, func(ast.Node) {})

	for s, inner := range f.edges(effect.Inline) {
		g.follow(t, s, inner, passed, inJob)
	}
	for s, inner := range f.edges(effect.Job) {
		g.follow(t, s, inner, passed, write{caller: f, job: s})
	}
}

// bind returns passed with the receiver and the parameters of the edge's function added, where their arguments are plain variables.
func (g *graph) bind(s *step, e edge, passed map[*types.Var]*types.Var) map[*types.Var]*types.Var {
	bound := map[*types.Var]*types.Var{}
	maps.Copy(bound, passed)
	add := func(param *types.Var, arg ast.Expr) {
		if at := g.placeOf(arg, passed); at.root != nil && at.field == nil {
			bound[param] = at.root
		}
	}
	if e.method != nil {
		add(e.local.sig.Recv(), e.method.X)
	}
	if call, ok := s.node.(*ast.CallExpr); ok && e.by == nil && len(call.Args) == e.local.sig.Params().Len() {
		for i, arg := range call.Args {
			add(e.local.sig.Params().At(i), arg)
		}
	}
	return bound
}

// placeOf returns the place that e names, or the zero place.
func (g *graph) placeOf(e ast.Expr, passed map[*types.Var]*types.Var) place {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := g.info.Uses[e].(*types.Var)
		if passed[v] != nil {
			return place{root: passed[v]}
		}
		if v != nil && !v.IsField() {
			return place{root: v}
		}
	case *ast.SelectorExpr:
		if field, ok := g.info.Uses[e.Sel].(*types.Var); ok && field.IsField() {
			return place{g.placeOf(e.X, passed).root, field.Origin()}
		}
	}
	return place{}
}

// mapsChangedBy returns the maps in which n sets or deletes entries.
func (g *graph) mapsChangedBy(n ast.Node) (changed []ast.Expr) {
	var entries []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		entries = n.Lhs
	case *ast.IncDecStmt:
		entries = []ast.Expr{n.X}
	case *ast.CallExpr:
		if g.isBuiltin(n, "delete") || g.isBuiltin(n, "clear") {
			changed = append(changed, n.Args[0])
		}
	}
	for _, entry := range entries {
		if index, ok := entry.(*ast.IndexExpr); ok {
			changed = append(changed, index.X)
		}
	}
	return slices.DeleteFunc(changed, func(e ast.Expr) bool { return !isMap(g.info.TypeOf(e)) })
}
