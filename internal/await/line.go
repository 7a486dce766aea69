package await

import (
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
)

// maxOvertakes is how often a call that waits in a Line can be overtaken.
const maxOvertakes = 128

// Line is the calls that wait for one side of a resource, such as for the items of a queue. It belongs to the loop.
//
// As in asyncio, a waiter that is woken tries again, so others may overtake it. A Line bounds that: once a call is owed its turn,
// whoever makes the resource available does the call's operation on its behalf. So while a call is owed, there is nothing for
// others to take.
type Line struct {
	Waiters sched.WaitList

	places    container.List[*Place] // oldest first
	promised  container.List[*Place] // those that are owed from the start
	overtakes uint64
}

// Place is one call in a Line.
type Place struct {
	// Call does the operation for the waiter, unless that has given up. The place has left the line by then.
	Call interface{ Serve() }

	node  container.Node[*Place]
	list  *container.List[*Place]
	since uint64
}

// Join puts p at the end of l.
func (l *Line) Join(p *Place) { l.add(&l.places, p) }

// Promise is Join for a call that has been overtaken enough already.
func (l *Line) Promise(p *Place) { l.add(&l.promised, p) }

func (l *Line) add(list *container.List[*Place], p *Place) {
	p.node.Value, p.list, p.since = p, list, l.overtakes
	list.PushBack(&p.node)
}

// Leave takes p out of l, if it is there, and reports whether no older call waits.
func (l *Line) Leave(p *Place) (oldest bool) {
	oldest = l.places.Front() == &p.node
	if p.list != nil {
		p.list.Remove(&p.node)
	}
	return oldest
}

// Count counts an operation, which overtakes unless it is that of the oldest call. It reports whether a call is owed its turn.
func (l *Line) Count(overtakes bool) bool {
	if overtakes {
		l.overtakes++
	}
	return l.Owes()
}

// Owes reports whether a call is owed its turn.
func (l *Line) Owes() bool {
	oldest := l.places.Front()
	return oldest != nil && l.overtakes-oldest.Value.since >= maxOvertakes || !l.promised.Empty()
}

// Serve serves the calls that are owed, for as long as available says so.
func (l *Line) Serve(available func() bool) {
	for l.Owes() && available() {
		next := l.places.Front()
		if next == nil || l.overtakes-next.Value.since < maxOvertakes {
			next = l.promised.Front()
		}
		l.Leave(next.Value)
		next.Value.Call.Serve()
	}
}
