package sched

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/loopimpl"
)

// The states of a Cell.
const (
	pending uint32 = iota
	started        // a task that has been suspended, or a job that runs
	claimed        // somebody is writing the result
	succeeded
	cancelled
	failed
)

// Cell is the untyped half of a result: whether it is there, its error, and who waits for it. The value lies next to
// it in the typed handle. Both are written once, before state says so.
type Cell struct {
	state     atomic.Uint32
	abandoned bool  // pending at the end of the loop
	loop      *Loop // nil only in a cell that was born failed
	err       error
	waiters   WaitList
	entry     atomic.Pointer[entry] // nil unless the loop's books know the cell
}

// Init readies a bare future. On a ctx without a live loop it has failed.
func (c *Cell) Init(ctx context.Context, op string) {
	if c.loop = Of(ctx); c.loop == nil {
		c.refuse(NoLoop(op))
	} else if c.loop.phase.Load() >= sealed {
		c.bornFailed(Closed(op))
	}
}

func (c *Cell) bornFailed(err error) {
	c.err = err
	c.state.Store(failed)
}

// IsDone reports whether c has its result.
func (c *Cell) IsDone() bool { return c.state.Load() > claimed || c.outlivedLoop() }

// outlivedLoop fails a cell that is pending at the loop's end. Doing so when asked saves the loop from listing them.
func (c *Cell) outlivedLoop() bool {
	if c.loop == nil {
		panic("aio: this Future or Task is a zero value; make one with async.NewFuture or async.Go")
	}
	if c.loop.phase.Load() < sealed {
		return false
	}
	c.abandon()
	return true
}

func (c *Cell) abandon() {
	for s := c.state.Load(); s <= claimed; s = c.state.Load() {
		if s != claimed && c.state.CompareAndSwap(s, claimed) {
			c.abandoned = true
			c.publish(failed, loopimpl.ErrClosed)
			if c.entry.Load() != nil { // it may have callbacks, and closing will no longer find it pinned
				c.wakeWaiters()
			}
		} else {
			runtime.Gosched() // another goroutine is a few instructions from publishing
		}
	}
}

// Cancelled reports whether c was cancelled.
func (c *Cell) Cancelled() bool { return c.state.Load() == cancelled }

// Failed reports whether c is done with a real error. It does not count as reading that.
func (c *Cell) Failed() bool { return c.state.Load() == failed }

// Err returns c's error, which counts as read from now on, or nil if c is not done.
func (c *Cell) Err() error {
	if !c.IsDone() {
		return nil
	}
	if c.err != nil {
		c.markRead()
	}
	return c.err
}

// Result returns what a typed handle's Result method does, given where its value lies.
func Result[T any](c *Cell, value *T) (zero T, err error) {
	switch {
	case c.state.Load() == succeeded:
		return *value, nil
	case !c.IsDone():
		return zero, ErrPending
	case c.abandoned: // a job that the loop gave up on may still be writing its value
		return zero, c.err
	}
	return *value, c.Err()
}

// Claim gives its first caller the right to write a bare future's value, after which it must call Succeed.
func (c *Cell) Claim() bool {
	if !c.IsDone() && c.state.CompareAndSwap(pending, claimed) {
		return true
	}
	c.letClaimantFinish()
	return false
}

// letClaimantFinish sees to it that a caller who is told that it came too late finds c done.
func (c *Cell) letClaimantFinish() {
	for c.state.Load() == claimed {
		runtime.Gosched()
	}
}

// Succeed completes what Claim began.
func (c *Cell) Succeed() {
	c.publish(succeeded, nil)
	c.wakeWaiters()
}

// Fail gives a bare future an error, and reports whether it was still pending.
func (c *Cell) Fail(err error) bool {
	if c.IsDone() || !c.claimUnread(err) {
		c.letClaimantFinish()
		return false
	}
	c.publish(failed, err)
	c.wakeWaiters()
	return true
}

// Cancel cancels a bare future, and reports whether it was still pending.
func (c *Cell) Cancel() bool {
	if !c.Claim() {
		return false
	}
	c.publish(cancelled, context.Canceled)
	c.wakeWaiters()
	return true
}

func (c *Cell) wakeWaiters() {
	if c.loop.Held() {
		c.waiters.WakeAll()
	} else {
		c.loop.visitBefore(closed+1, (*lateResult)(c))
	}
}

// lateResult wakes the waiters of a cell that another goroutine has settled. A scope that has ended by now may well have
// done so after that; had it been first, its own visit would have been too.
type lateResult Cell

func (c *lateResult) Run() {
	c.loop.lateResult = true
	c.waiters.WakeAll()
	c.loop.lateResult = false
}

// publish makes the result visible to every goroutine. The caller sees to it that the loop wakes c.waiters.
func (c *Cell) publish(state uint32, err error) {
	if err != nil {
		c.err = err
	}
	c.state.Store(state)
	if c.entry.Load() != nil {
		c.tellOutsiders()
	}
}

// Await waits until c is done and returns nil, or returns why it stopped waiting. It does not read c's error.
func (c *Cell) Await(ctx context.Context, op string) error {
	f, err := c.loop.Begin(op)
	switch {
	case err != nil || c.IsDone():
		return err
	case ctx == nil:
		return NilContext(op)
	case f.Loop() != c.loop:
		return c.awaitOutside(ctx, f, op)
	case &f.task.Load().cell == c:
		return selfAwait(op)
	}
	return f.Park(ctx, &c.waiters, op)
}

// Join is Await for a caller off c's loop that owns c's task, and so waits for it whatever happens. f comes from Begin.
func (c *Cell) Join(f *Fiber, op string) { _ = c.awaitOutside(context.Background(), f, op) }

// awaitOutside does not use Done, whose channel would keep c on the books after the wait. Its caller reads the error, but
// a loop that is closing would report that first, so it counts as read as soon as it is there.
func (c *Cell) awaitOutside(ctx context.Context, f *Fiber, op string) error {
	done, told := make(chan struct{}), false
	place := &list.Node[func()]{Value: func() {
		told = true
		c.markReadLocked()
		close(done)
	}}
	c.listen(place)
	err := f.await(ctx, op, done)
	if c.unlisten(place); told {
		return nil
	}
	return err
}

func selfAwait(op string) error {
	return Misuse(op, loopimpl.ErrDeadlock, "a task cannot wait for itself, so await its handle in another task")
}

// OnDone queues fn on the loop once c is done. With no loop left to queue it on, it calls fn itself.
func (c *Cell) OnDone(fn func()) (remove func() bool) {
	h := &Handle{loop: c.loop, fn: fn}
	place := &list.Node[waiter]{Value: h}
	if c.loop == nil || !c.loop.whileUnsealed(func() { c.link(h, place) }) {
		c.IsDone()
		fn()
		return func() bool { return false }
	}
	return h.Cancel
}

func (c *Cell) link(h *Handle, place *list.Node[waiter]) {
	if h.state.Load() == revoked {
		return
	}
	if c.IsDone() && c.waiters.Empty() {
		h.wake()
		return
	}
	c.waiters.waiters.PushBack(place)
	c.pin(+1)
	h.undo = func() {
		c.waiters.waiters.Remove(place)
		c.pin(-1)
	}
}

// whileUnsealed visits l unless it is too late for a callback to run.
func (l *Loop) whileUnsealed(fn func()) bool {
	if !l.Held() {
		return l.visitBefore(sealed, callbackFunc(fn))
	}
	fn()
	return true
}
