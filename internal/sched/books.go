package sched

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/list"
)

// books is what a loop must settle before it closes: pending cells that somebody listens to, and errors that nobody
// has read. Most cells are neither, and never take this lock.
type books struct {
	useCollector bool

	mu     sync.Mutex
	pinned list.List[*Cell]
	unread list.List[*unread]
}

// entry is a cell's page in the books, under their lock.
type entry struct {
	node      list.Node[*Cell] // in books.pinned
	pins      int
	done      chan struct{}
	told      bool
	outsiders list.List[func()]
	unread    atomic.Pointer[unread]
}

// orphans is the books of cells that have no loop.
var orphans books

func (c *Cell) books() *books {
	if c.loop == nil {
		return &orphans
	}
	return &c.loop.books
}

// page runs under the books' lock.
func (c *Cell) page() *entry {
	e := c.entry.Load()
	if e == nil {
		e = new(entry)
		c.entry.Store(e)
	}
	return e
}

// pin counts c's listeners. While it is pending and has one, the loop keeps it, to fail it at the end.
func (c *Cell) pin(delta int) {
	b := c.books()
	b.mu.Lock()
	defer b.mu.Unlock()
	c.pinLocked(delta)
}

func (c *Cell) pinLocked(delta int) {
	b, e := c.books(), c.page()
	e.pins += delta
	if e.pins == 0 || c.state.Load() > claimed {
		b.pinned.Remove(&e.node)
		e.node.Value = nil
	} else if !e.node.Linked() {
		e.node.Value = c
		b.pinned.PushBack(&e.node)
	}
}

// Done returns a channel that is closed when c is done.
func (c *Cell) Done() <-chan struct{} {
	b := c.books()
	b.mu.Lock()
	e := c.page()
	if e.done == nil {
		if e.done = make(chan struct{}); e.told {
			close(e.done)
		}
		c.pinLocked(+1)
	}
	done := e.done
	b.mu.Unlock()
	if c.IsDone() {
		c.tellOutsiders() // whoever settled c may not have seen its entry
	}
	return done
}

// listen has n.Value called once when c is done, on any goroutine and under the books' lock.
func (c *Cell) listen(n *list.Node[func()]) {
	b := c.books()
	b.mu.Lock()
	c.page().outsiders.PushBack(n)
	c.pinLocked(+1)
	b.mu.Unlock()
	if c.IsDone() {
		c.tellOutsiders()
	}
}

func (c *Cell) unlisten(n *list.Node[func()]) {
	b := c.books()
	b.mu.Lock()
	defer b.mu.Unlock()
	c.page().outsiders.Remove(n)
	c.pinLocked(-1)
}

func (c *Cell) tellOutsiders() {
	b := c.books()
	b.mu.Lock()
	defer b.mu.Unlock()
	e := c.page()
	if !e.told && e.done != nil {
		close(e.done)
	}
	e.told = true
	for n := e.outsiders.Front(); n != nil; n = e.outsiders.Front() {
		e.outsiders.Remove(n)
		n.Value()
	}
	c.pinLocked(0)
}

// failPinned fails the pending cells that somebody listens to. The loop is sealed.
func (l *Loop) failPinned() {
	l.books.mu.Lock()
	cells := slices.Collect(l.books.pinned.All())
	l.books.mu.Unlock()
	for _, c := range cells {
		c.abandon()
		c.waiters.WakeAll() // if another goroutine has just settled it, its visit may come too late
	}
}
