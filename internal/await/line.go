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

	// The oldest call lies outside the list, so that one which waits alone is never linked.
	oldest    *Place
	younger   container.List[*Place] // oldest first
	promised  container.List[*Place] // those that are owed from the start
	overtakes uint64
	owes      bool // It says whether owed would return a place. Every operation asks that, so the answer is kept.
}

// Place is one call in a Line.
type Place struct {
	// Call does the operation for the waiter, unless that has given up. The place has left the line by then.
	Call interface{ Serve() }

	node     container.Node[*Place]
	promised bool
	owedAt   uint64 // the count of overtakes from which on it is owed
}

// Join puts p at the end of l.
func (l *Line) Join(p *Place) {
	p.owedAt = l.overtakes + maxOvertakes
	if l.oldest == nil {
		l.oldest = p
		return
	}
	p.node.Value = p
	l.younger.PushBack(&p.node)
}

// Promise is Join for a call that has been overtaken enough already.
func (l *Line) Promise(p *Place) {
	p.node.Value, p.promised = p, true
	l.promised.PushBack(&p.node)
	l.owes = true
}

// Leave takes p out of l, if it is there, and reports whether no older call waits.
func (l *Line) Leave(p *Place) (oldest bool) {
	oldest = l.oldest == p
	switch {
	case oldest && l.younger.Empty():
		l.oldest, l.owes = nil, !l.promised.Empty()
		return true
	case p.promised:
		l.promised.Remove(&p.node)
	case !oldest:
		l.younger.Remove(&p.node)
	default:
		l.oldest = l.younger.Front().Value
		l.younger.Remove(&l.oldest.node)
	}
	l.owes = l.owed() != nil
	return oldest
}

// Count counts an operation, which overtakes unless it is that of the oldest call. It reports whether a call is owed its turn.
func (l *Line) Count(overtakes bool) bool {
	if l.oldest != nil && overtakes {
		l.overtakes++
		l.owes = l.owes || l.overtakes >= l.oldest.owedAt
	}
	return l.owes
}

// Owes reports whether a call is owed its turn.
func (l *Line) Owes() bool { return l.owes }

// owed returns the place of the call that is owed the next turn, or nil.
func (l *Line) owed() *Place {
	if l.oldest != nil && l.overtakes >= l.oldest.owedAt {
		return l.oldest
	}
	if l.promised.Empty() {
		return nil
	}
	return l.promised.Front().Value
}

// Serve serves the calls that are owed, for as long as available says so.
func (l *Line) Serve(available func() bool) {
	for l.owes && available() {
		next := l.owed()
		l.Leave(next)
		next.Call.Serve()
	}
}
