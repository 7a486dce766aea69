package flow

import (
	"cmp"
	"go/ast"
	"slices"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A Finding is a place that blocks the loop, that awaits while it holds something, or that is a misuse of another kind.
type Finding struct {
	ast.Node
	What string // the function or the operation

	Cure   string      // if it blocks by itself: what to do instead
	Cause  string      // if it is a function of another package: what blocks in there
	Under  effect.Hold // if it awaits: what is held
	Misuse string      // otherwise: the harm that it does, and the cure

	InCallback bool // it can be reached from a callback, which cannot await
	Holding    bool // it can be reached with something held, so it must not await
}

// Subject names the mistake, such as "time.Sleep" or "async.Sleep while mu is held".
func (f Finding) Subject() string {
	switch f.Under {
	case "":
		return f.What
	case effect.Once:
		return f.What + " inside sync.Once"
	case effect.Thread:
		return f.What + " under runtime.LockOSThread"
	case effect.Pull:
		return f.What + " under iter.Pull"
	}
	return f.What + " while " + string(f.Under) + " is held"
}

// onLoop holds the modes that put a function on the loop whoever the caller is.
var onLoop = []effect.Mode{effect.Task, effect.Callback}

// findings returns the faults of everything that runs on the loop.
func (g *graph) findings() []Finding {
	type visit struct {
		f                   *function
		inCallback, holding bool
	}
	var all []Finding
	seen := map[visit]bool{}
	var reach func(v visit)
	reach = func(v visit) {
		if v.f == nil || seen[v] {
			return
		}
		seen[v] = true
		for _, fault := range g.faults(v.f) {
			fault.InCallback = v.inCallback
			fault.Holding = fault.Holding || v.holding
			all = append(all, fault)
		}
		for s, e := range v.f.edges(effect.Inline) {
			g.noteOnLoop(e)
			reach(visit{e.local, v.inCallback, v.holding || e.hold(s) != ""})
		}
	}
	for _, f := range g.funcs {
		for _, mode := range onLoop {
			for _, e := range f.edges(mode) {
				all = append(all, g.unsilenced(edgeFaults(e, e.under))...)
				g.noteOnLoop(e)
				reach(visit{e.local, mode == effect.Callback, e.under != ""})
			}
		}
		all = append(all, g.unsilenced(append(pinnedReturns(f), enclosedYields(f)...))...)
	}
	all = append(all, g.blockingHandovers()...)
	return merge(all)
}

// merge sorts findings and makes one of those that were reached in several ways.
func merge(all []Finding) (merged []Finding) {
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(a.Pos(), b.Pos()) })
	for _, f := range all {
		if n := len(merged) - 1; n >= 0 && merged[n].Pos() == f.Pos() {
			merged[n].InCallback = merged[n].InCallback || f.InCallback
			merged[n].Holding = merged[n].Holding || f.Holding
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// faults returns what would be wrong with the steps of f if it ran on the loop.
func (g *graph) faults(f *function) (faults []Finding) {
	for _, s := range f.steps {
		if s.callee == nil {
			faults = append(faults, Finding{Node: s.node, What: s.what, Cure: s.cure})
		}
	}
	for s, e := range f.edges(effect.Inline) {
		faults = append(faults, edgeFaults(e, e.hold(s))...)
	}
	return g.unsilenced(faults)
}

func (g *graph) unsilenced(faults []Finding) []Finding {
	return slices.DeleteFunc(faults, func(f Finding) bool { return g.ignores.Has(f.Pos()) })
}

func edgeFaults(e edge, held effect.Hold) []Finding {
	switch {
	case e.Misuse != "":
		return []Finding{{Node: e.at, What: e.name, Misuse: e.Misuse}}
	case e.local == nil && (e.Cure != "" || e.Blocks != ""):
		return []Finding{{Node: e.at, What: e.name, Cure: e.Cure, Cause: e.Blocks, Holding: held != ""}}
	case e.by != nil && e.by.Awaits != "" && e.under == "":
		return nil // The call that runs this argument is reported as an await itself.
	case held != "":
		return awaitsUnder(e, held, e.under == effect.Once)
	}
	return nil
}

// awaitsUnder returns the awaits of an edge. Those of a literal written on the
// spot, and of the body of a Once, are reported where they stand. Any other
// function is reported at its call, since its other callers may hold nothing.
func awaitsUnder(e edge, held effect.Hold, isOnceBody bool) (faults []Finding) {
	if e.Awaits == "" {
		return nil
	}
	if e.local == nil || (!isOnceBody && !within(e.local.node, e.at)) {
		what := e.Awaits
		if e.name != what {
			what += " (through " + e.name + ")"
		}
		return []Finding{{Node: e.at, What: what, Under: held}}
	}
	for _, inner := range e.local.edges(effect.Inline) {
		if held == effect.Once || inner.Lock != effect.Release {
			faults = append(faults, awaitsUnder(inner, held, false)...)
		}
	}
	return faults
}
