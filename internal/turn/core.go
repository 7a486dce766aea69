// Package turn holds what the default loop and the simulated loop share: the ready deque, the timers, the clock and
// the inbox. The two differ only in their Idler.
package turn

import (
	"time"

	"github.com/aio/aio/internal/container"
)

// Callback is work for the loop.
type Callback = interface{ Run() }

// Func is a function as a Callback.
type Func func()

// Run calls fn.
func (fn Func) Run() { fn() }

// Key asks a loop's Capability method for its *Core.
type Key struct{}

// DirectKey is Key for a caller that would use the core in place of the loop's methods. A loop answers only if it is Loop
// itself, so a decorator sees every call.
type DirectKey struct {
	Loop interface{ Capability(key any) any }
}

// ClockKey asks a loop's Capability method for the *Clock that it shares with other loops.
type ClockKey struct{}

// Core is the state of a loop. Apart from Clock and Inbox, it belongs to the goroutine that drives the loop.
type Core struct {
	// Dispatch, if it is not nil, is given each callback that RunTurn takes from the ready deque, and sees to it that it runs.
	Dispatch func(Callback)
	Clock    Clock
	Inbox    Inbox
	Polls    PollSchedule

	ready      container.Deque[Callback]
	left       int // how many callbacks at the front of ready belong to this turn
	timers     timerHeap[*Timer]
	freeTimers []*Timer                  // records that CallAt can reuse
	posted     container.Deque[Callback] // the collected posts; ready holds one nextPost for each
	batch      []Callback                // an empty slice to swap with the inbox's

	idle    idleState
	reading time.Duration // see Reading; zero if there is none

	turns, steps uint64
}

// CallSoon appends cb to the ready deque.
func (c *Core) CallSoon(cb Callback) { c.ready.PushBack(cb) }

// CallNext puts cb at the front of the ready deque, in the current turn. It is for a callback that a simulation has held up.
func (c *Core) CallNext(cb Callback) {
	c.ready.PushFront(cb)
	c.left++
}

// Ready returns the length of the ready deque.
func (c *Core) Ready() int { return c.ready.Len() }

// CollectPosts moves what other goroutines have posted to the ready deque.
func (c *Core) CollectPosts() {
	if c.Inbox.Pending() {
		c.collectPosts()
	}
}

func (c *Core) collectPosts() {
	c.batch = c.Inbox.take(c.batch)
	for _, cb := range c.batch {
		c.posted.PushBack(cb)
		c.ready.PushBack((*nextPost)(c))
	}
	c.batch = Recycle(c.batch)
}

// nextPost is the callback that runs the oldest collected post. Posts have a deque of their own because Close must run
// them, while it drops the rest of the ready deque.
type nextPost Core

func (c *nextPost) Run() {
	cb := c.posted.PopFront()
	c.posted.Trim()
	cb.Run()
}

// StartQuietTurn begins the next turn in place, from the last callback of this one, if that turn need neither poll nor
// wait. It reports whether it did.
func (c *Core) StartQuietTurn() bool {
	if c.ready.Len() == 0 {
		return false
	}
	switch {
	case c.Polls.descriptors > 0:
		if c.Inbox.Pending() || !c.SkipPoll() {
			return false
		}
	case c.timers.Len() > 0:
		now := c.Clock.Elapsed() // As in RunTurn, this comes before the look at the inbox.
		if c.Inbox.Pending() {
			return false
		}
		c.collectTimers(now)
	case c.Inbox.Pending():
		return false
	}
	c.ready.Trim()
	c.left = c.ready.Len()
	return true
}

// Peek returns the callback that this turn runs next, or nil if the running one is its last.
func (c *Core) Peek() Callback {
	if c.left == 0 {
		return nil
	}
	return c.ready.Front()
}

// Take removes the callback that Peek returned. The caller must run it.
func (c *Core) Take() Callback {
	c.left--
	return c.ready.PopFront()
}

// Rotate is Take and then CallSoon(cb).
func (c *Core) Rotate(cb Callback) {
	c.left--
	c.ready.Rotate(cb)
}

// Close runs the posts that were accepted, refuses further ones, and drops all other work.
func (c *Core) Close() {
	for _, cb := range c.Inbox.close() {
		c.posted.PushBack(cb)
	}
	for c.posted.Len() > 0 {
		(*nextPost)(c).Run()
	}
	for c.timers.Len() > 0 {
		entry, _ := c.timers.Min()
		c.Cancel(entry.Value, entry.Value.uses)
	}
	c.stopAlarm()
	c.ready, c.left, c.freeTimers = container.Deque[Callback]{}, 0, nil
}

// Recycle empties a batch of callbacks for its next use, unless a burst has made it too large to keep.
func Recycle(batch []Callback) []Callback {
	if cap(batch) > 1024 {
		return nil
	}
	clear(batch)
	return batch[:0]
}
