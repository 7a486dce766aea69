package hooks

import (
	"slices"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
)

// pick is the choice of a Select among its ready cases.
var pick = choice.NewKind("select", choice.Often)

func describePick(int) string { return "selected another ready case" }

// rotations holds the case that each Select took last, by the Select's signature.
type rotations map[uint64]int

func (r *rotations) set(signature uint64, index int) {
	if *r == nil {
		*r = rotations{}
	}
	(*r)[signature] = index
}

// PickCase sorts candidates, which are the indexes of the cases that may be ready in a Select of t, and returns the place of
// the one to try. By default that is the next one after the case that the same Select tried last.
//
// Each task rotates each of its Selects by itself. With one counter for all, two Selects that took turns would each get the
// same case every time. A task's first pick carries on from the other tasks', so that short tasks rotate too.
func (h *Hooks) PickCase(t *sched.Task, signature uint64, candidates []int) int {
	state := stateOf(t)
	last, known := state.lastPicks[signature]
	if !known {
		last, known = h.lastPicks[signature]
	}
	slices.Sort(candidates)
	place := 0
	if known {
		place, _ = slices.BinarySearch(candidates, last+1)
	}
	place += h.Choose(t, pick, len(candidates), describePick)
	place %= len(candidates)
	state.lastPicks.set(signature, candidates[place])
	h.lastPicks.set(signature, candidates[place])
	return place
}
