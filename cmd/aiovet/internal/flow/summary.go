package flow

import (
	"cmp"
	"fmt"
	"go/ast"
	"path/filepath"
	"slices"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// learnParams finds where f runs its parameters, directly or in its literals.
// Each caller's argument is then judged by itself, so a helper may be given a
// blocking function off the loop and a harmless one on it.
func (g *graph) learnParams(f *function) bool {
	before := len(f.summary.Params)
	type visit struct {
		literal *function
		how     effect.Param
	}
	seen := map[visit]bool{}
	var follow func(t target, how effect.Param)
	follow = func(t target, how effect.Param) {
		if t.param != nil && t.param.owner == f {
			how.Index = t.param.index
			if !slices.Contains(f.summary.Params, how) {
				f.summary.Params = append(f.summary.Params, how)
			}
		}
		if !f.contains(t.local) || seen[visit{t.local, how}] {
			return
		}
		seen[visit{t.local, how}] = true
		for s, e := range t.local.edges(effect.Inline) {
			follow(e.target, effect.Param{Mode: how.Mode, Under: cmp.Or(e.hold(s), how.Under)})
		}
	}

	for s, e := range f.edges(effect.Inline) {
		follow(e.target, effect.Param{Mode: effect.Inline, Under: e.hold(s)})
	}
	for _, result := range f.returns {
		for _, t := range g.resolve(result) {
			follow(t, effect.Param{Mode: effect.Wrapped, Under: t.under})
		}
	}
	for pending := []*function{f}; len(pending) > 0; pending = append(pending[1:], pending[0].nested...) {
		for _, mode := range onLoop {
			for _, e := range pending[0].edges(mode) {
				follow(e.target, effect.Param{Mode: mode, Under: e.under})
			}
		}
	}
	return len(f.summary.Params) > before
}

// learnRelease finds whether f lets go of a lock that its caller took.
func (g *graph) learnRelease(f *function) bool {
	if f.summary.Lock != effect.NoLock {
		return false
	}
	taken := map[effect.Hold]bool{}
	for _, e := range f.edges(effect.Inline) {
		switch hold := e.operand(); e.Lock {
		case effect.Acquire, effect.TryAcquire, effect.Pin:
			taken[hold] = true
		case effect.Release, effect.Unpin:
			// A helper's release is of a lock unknown, presumably one that f took.
			if !taken[hold] && (hold != "" || len(taken) == 0) {
				f.summary.Lock = effect.Release
				return true
			}
		}
	}
	return false
}

func (g *graph) learnAwaits(f *function) bool {
	if f.summary.Awaits != "" {
		return false
	}
	for _, e := range f.edges(effect.Inline) {
		if e.Awaits != "" {
			f.summary.Awaits = e.Awaits
			return true
		}
	}
	return false
}

func (g *graph) learnBlocks(f *function) bool {
	if f.summary.Blocks != "" {
		return false
	}
	if faults := g.faults(f); len(faults) > 0 {
		first := faults[0]
		f.summary.Blocks = cmp.Or(first.Cause, first.Subject()+" at "+g.place(first))
		return true
	}
	for _, e := range f.edges(effect.Inline) {
		if e.local != nil && e.Blocks != "" {
			f.summary.Blocks = e.Blocks
			return true
		}
	}
	return false
}

// place returns where n is, as "store.go:5".
func (g *graph) place(n ast.Node) string {
	at := g.pass.Fset.Position(n.Pos())
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// returned summarises the function that f returns, or gives nil.
func (g *graph) returned(f *function) *effect.Summary {
	var made effect.Summary
	for _, result := range f.returns {
		for _, t := range g.resolve(result) {
			made.Blocks = cmp.Or(made.Blocks, t.Blocks)
			made.Awaits = cmp.Or(made.Awaits, t.Awaits)
			made.AddCalls(t.Calls, "")
		}
	}
	if made.IsZero() {
		return nil
	}
	return &made
}
