package runner

import (
	"maps"
	"slices"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// This file keeps loops that close each other from waiting for each other.
//
// A loop cannot finish closing before its children have, nor while one of its tasks or jobs is in another loop's Close. That
// includes a task of a third loop which works for one of its calls. Close waits only if that makes no cycle of such waits.

// closeWaitsMu guards Loop.waitsFor of every loop.
var closeWaitsMu sync.Mutex

// loopsWaitingFor returns the loops that cannot finish closing before the caller, whose fiber is f, has returned.
func loopsWaitingFor(f *sched.Fiber) (loops []*Loop) {
	own := await.OwnContext(f)
	if l := sched.CallersLoop(); own == nil && l != nil {
		return []*Loop{Of(l)}
	}
	for ctx := own; ctx != nil; ctx = await.LinkedCaller(ctx) {
		loops = append(loops, Of(sched.Of(ctx)))
		for tree := range scope.Callers(ctx) {
			loops = append(loops, Of(sched.OfTree(tree)))
		}
	}
	return loops
}

// beginCloseWait records that each of waiters waits for l to close, and returns what undoes that. If l waits for one of them, it
// returns nil instead.
func (l *Loop) beginCloseWait(waiters []*Loop) (end func()) {
	closeWaitsMu.Lock()
	defer closeWaitsMu.Unlock()
	if l.waitsForAny(waiters, map[*Loop]bool{}) {
		return nil
	}
	for _, waiter := range waiters {
		if waiter.waitsFor == nil {
			waiter.waitsFor = map[*Loop]int{}
		}
		waiter.waitsFor[l]++
	}
	return func() {
		closeWaitsMu.Lock()
		defer closeWaitsMu.Unlock()
		for _, waiter := range waiters {
			waiter.waitsFor[l]--
			if waiter.waitsFor[l] == 0 {
				delete(waiter.waitsFor, l)
			}
		}
	}
}

// waitsForAny reports whether l is one of loops, or waits for one, directly or not.
func (l *Loop) waitsForAny(loops []*Loop, seen map[*Loop]bool) bool {
	if seen[l] {
		return false
	}
	seen[l] = true
	awaited := slices.AppendSeq(l.Children(), maps.Keys(l.waitsFor))
	return slices.Contains(loops, l) || slices.ContainsFunc(awaited, func(next *Loop) bool { return next.waitsForAny(loops, seen) })
}
