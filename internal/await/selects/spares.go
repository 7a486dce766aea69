package selects

import (
	"sync"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
)

// maxSpareCases bounds the memory that a spare selection keeps.
const maxSpareCases = 1024

// spareSelections holds the selections that a loop's tasks have finished with, so that a Select need not allocate.
type spareSelections = container.Spares[*selection]

var sparesOf = sched.NewLocal[spareSelections]()

// sharedSpares serves plain goroutines.
var sharedSpares = sync.Pool{New: func() any { return new(selection) }}

// sparesFor returns the spares of f's loop, or nil for a plain goroutine.
func sparesFor(f *sched.Fiber) *spareSelections {
	if f == nil {
		return nil
	}
	return sparesOf.Of(f.Loop())
}

func newSelection(spare *spareSelections) *selection {
	if spare == nil {
		return sharedSpares.Get().(*selection)
	}
	if spare.Len() == 0 {
		return new(selection)
	}
	return spare.Pop()
}

// recycle makes s a spare, without its references to the user's cases.
func (s *selection) recycle(spare *spareSelections) {
	if cap(s.cases) > maxSpareCases || spare != nil && !spare.Admit() {
		return
	}
	clear(s.cases)
	for i := range s.slots {
		slot := &s.slots[i]
		slot.List, slot.Label, slot.OnGiveUp = nil, nil, nil
	}
	s.cases, s.slots = s.cases[:0], s.slots[:0]
	s.fiber, s.loop, s.named, s.fallback = nil, nil, nil, nil
	s.hasOutside, s.hasTimer, s.losses = false, false, 0
	if spare == nil {
		sharedSpares.Put(s)
	} else {
		spare.Push(s)
	}
}
