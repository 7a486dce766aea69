package sched

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/aio/aio/internal/list"
)

// unread is an error that goes to the handler unless it is read first. It does not point to its cell, so the collector
// can tell when nobody is left to read it.
type unread struct {
	node    list.Node[*unread]
	loop    *Loop
	err     error
	cleanup runtime.Cleanup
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

func (c *Cell) markReadLocked() {
	if u := c.unreadError(); u != nil {
		c.books().strikeLocked(u)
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
	return b.strikeLocked(u)
}

func (b *books) strikeLocked(u *unread) bool {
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

// reportUnread reports the errors that are still unread, oldest first.
func (l *Loop) reportUnread() {
	if l.awaited != nil && l.awaited.loop == l && !l.shutdown.byGoexit {
		l.awaited.markRead()
	}
	l.books.mu.Lock()
	errs := slices.Collect(l.books.unread.All())
	l.books.mu.Unlock()
	for _, u := range errs {
		u.Run()
	}
}
