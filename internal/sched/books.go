package sched

import (
	"fmt"
	"runtime"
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

// unread is an error that goes to the handler unless it is read first. It does not point to its cell, so the collector
// can tell when nobody is left to read it.
type unread struct {
	node    list.Node[*unread]
	loop    *Loop
	err     error
	cleanup runtime.Cleanup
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

// claimUnread is Claim for a failure. It enters err in the same step, so that the loop cannot close in between.
func (c *Cell) claimUnread(err error) bool {
	b := c.books()
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.loop.phase.Load() >= sealed || !c.state.CompareAndSwap(pending, claimed) {
		return false
	}
	c.enterUnreadLocked(fmt.Errorf("nobody read the error of a future: %w", err))
	return true
}

func (c *Cell) enterUnread(err error) {
	b := c.books()
	b.mu.Lock()
	defer b.mu.Unlock()
	c.enterUnreadLocked(err)
}

func (c *Cell) enterUnreadLocked(err error) {
	b, u := c.books(), &unread{loop: c.loop, err: err}
	u.node.Value = u
	b.unread.PushBack(&u.node)
	c.page().unread.Store(u)
	if b.useCollector || c.loop == nil {
		u.cleanup = runtime.AddCleanup(c, (*unread).collected, u)
	}
}

// refuse fails a new cell whose call was a mistake. Callers often drop the handle, so the error counts as unread.
func (c *Cell) refuse(err error) {
	if c.loop == nil || c.loop.phase.Load() < sealed {
		c.enterUnread(err)
	}
	c.bornFailed(err)
}

func (c *Cell) markRead() {
	if u := c.unreadError(); u != nil && c.books().strike(u) {
		c.entry.Load().unread.Store(nil)
	}
}

// ReportUnread hands c's error to the handler now, unless it has been read or reported. The caller holds the loop.
func (c *Cell) ReportUnread() {
	if u := c.unreadError(); u != nil {
		u.Run()
	}
}

func (c *Cell) unreadError() *unread {
	if e := c.entry.Load(); e != nil {
		return e.unread.Load()
	}
	return nil
}

// strike takes u off the books, and reports whether it was on them.
func (b *books) strike(u *unread) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !u.node.Linked() {
		return false
	}
	b.unread.Remove(&u.node)
	u.cleanup.Stop()
	return true
}

func (u *unread) collected() {
	if u.loop == nil {
		orphans.strike(u)
		logError(u.err)
		return
	}
	u.loop.visitBefore(sealed, u) // after that, closing reports it
}

// Run reports u unless it has been struck.
func (u *unread) Run() {
	if u.loop.books.strike(u) {
		u.loop.Report(u.err)
	}
}

// failPinned fails the pending cells that somebody listens to. The loop is sealed.
func (l *Loop) failPinned() {
	l.books.mu.Lock()
	cells := slices.Collect(l.books.pinned.All())
	l.books.mu.Unlock()
	for _, c := range cells {
		c.abandon()
		c.waiters.WakeAll()
	}
}

// reportUnread queues the errors that are still unread, oldest first.
func (l *Loop) reportUnread() {
	l.books.mu.Lock()
	errs := slices.Collect(l.books.unread.All())
	l.books.mu.Unlock()
	for _, u := range errs {
		u.Run()
	}
}
