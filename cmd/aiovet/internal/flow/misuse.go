package flow

import (
	"go/types"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// pinnedReturns finds the tasks that f starts which can return under runtime.LockOSThread.
func pinnedReturns(f *function) (faults []Finding) {
	for _, task := range f.edges(effect.Task) {
		if task.local == nil || !task.local.returnsPinned {
			continue
		}
		for _, e := range task.local.edges(effect.Inline) {
			if e.Lock == effect.Pin {
				faults = append(faults, Finding{
					Node:   e.at,
					What:   "a task that returns under runtime.LockOSThread",
					Misuse: "crashes the program; unlock first, or do the thread's work in async.ToGoroutine",
				})
			}
		}
	}
	return faults
}

// enclosedYields finds where an iterator yields inside a group or a timeout that f opens.
// The consumer's loop body then runs inside it too, and is cancelled with it.
func enclosedYields(f *function) (faults []Finding) {
	seen := map[*function]bool{}
	var search func(e edge)
	search = func(e edge) {
		if e.param != nil && isRangeFunc(e.param.owner.sig) && within(f.node, e.param.owner.node) {
			faults = append(faults, Finding{
				Node:   e.at,
				What:   e.name + " inside a group or a timeout",
				Misuse: "puts the consumer's loop body inside it too; use flow.Generate",
			})
		}
		if e.local == nil || seen[e.local] || within(f.node, e.local.node) {
			return
		}
		seen[e.local] = true
		for _, mode := range []effect.Mode{effect.Inline, effect.Task} {
			for _, inner := range e.local.edges(mode) {
				search(inner)
			}
		}
	}
	for _, s := range f.steps {
		for _, e := range s.edges {
			if e.by != nil && e.by.Encloses {
				search(e)
			}
		}
	}
	return faults
}

// isRangeFunc reports whether a range statement accepts a function with this signature.
func isRangeFunc(sig *types.Signature) bool {
	if sig.Params().Len() != 1 || sig.Results().Len() != 0 {
		return false
	}
	yield, ok := shape(sig.Params().At(0).Type()).(*types.Signature)
	return ok && yield.Results().Len() == 1 && types.Identical(yield.Results().At(0).Type(), types.Typ[types.Bool])
}
