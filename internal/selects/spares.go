package selects

import "github.com/aio/aio/internal/sched"

// These bound the memory that a loop keeps after a burst of Selects.
const (
	maxSpares     = 1024
	maxSpareCases = 1024
)

// spares holds the selections that a loop's tasks have finished with, so that a Select need not allocate. The nil value
// serves plain goroutines, and keeps nothing.
type spares struct{ free []*selection }

var sparesOf = sched.NewLocal[spares]()

func sparesFor(f *sched.Fiber) *spares {
	if f == nil {
		return nil
	}
	return sparesOf.Of(f.Loop())
}

func (p *spares) take() *selection {
	if p == nil || len(p.free) == 0 {
		return new(selection)
	}
	last := len(p.free) - 1
	s := p.free[last]
	p.free[last] = nil
	p.free = p.free[:last]
	return s
}

// put keeps s, without its references to the user's cases.
func (p *spares) put(s *selection) {
	if p == nil || len(p.free) == maxSpares || cap(s.cases) > maxSpareCases {
		return
	}
	clear(s.cases)
	for i := range s.slots {
		slot := &s.slots[i]
		slot.List, slot.Label, slot.OnGiveUp = nil, nil, nil
	}
	s.cases, s.slots = s.cases[:0], s.slots[:0]
	s.fiber, s.named, s.fallback = nil, nil, nil
	s.hasOutside, s.hasTimer = false, false
	p.free = append(p.free, s)
}
