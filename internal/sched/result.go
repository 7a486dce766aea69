package sched

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// The states of a Result.
const (
	pending uint32 = iota
	started        // Its task has been suspended, or its job runs.
	claimed        // Somebody is writing the result.
	succeeded
	cancelled
	failed
)

// Result is the untyped half of a future or a task: whether it is done, its error, and who waits for it. The value lies
// next to it in the typed handle. Both are written once, before the state says so. Any goroutine may call its methods,
// except Waiters.
type Result struct {
	state     atomic.Uint32
	bare      bool  // It is a future's, so nobody is obliged to settle it.
	abandoned bool  // It was pending at the end of the loop.
	loop      *Loop // nil only if the result had failed from the start
	err       error
	waiters   WaitList
	extras    atomic.Pointer[extras]
}

// extras is what few results need.
type extras struct {
	listeners Listeners
	unread    atomic.Pointer[unreadError]
	ignored   atomic.Bool
}

// loopless holds the unread errors of results that have no loop.
var loopless = unreadErrors{Report: errs.Log, Collected: (*unreadError).Report}

// Init readies a future. On a ctx without a live loop it has failed.
func (r *Result) Init(ctx context.Context, op string) {
	r.loop, r.bare = Of(ctx), true
	if r.loop == nil {
		r.refuse(errs.NoLoop(op))
	} else if r.loop.Phase() >= PhaseSealed {
		r.publish(failed, errs.Closed(op))
	}
}

// refuse fails a new result whose call was a mistake. Callers often drop the handle, so the error counts as unread.
func (r *Result) refuse(err error) {
	if r.loop == nil || r.loop.Phase() < PhaseSealed {
		r.addUnread(callersContext(), "", err, nil)
	}
	r.publish(failed, err)
}

// Loop returns r's loop, which is nil if r had failed from the start for lack of one.
func (r *Result) Loop() *Loop { return r.loop }

// Bare reports whether r is a future's, which any goroutine may settle.
func (r *Result) Bare() bool { return r.bare }

// Waiters returns the list that is woken when r is done. It belongs to the loop.
func (r *Result) Waiters() *WaitList { return &r.waiters }

// IsDone reports whether r is settled.
func (r *Result) IsDone() bool { return r.state.Load() > claimed || r.failIfOutlived() }

// failIfOutlived fails r, unless it is done, if its loop has been sealed, and reports whether that has. Doing so on demand saves
// the loop from listing its pending results.
func (r *Result) failIfOutlived() bool {
	if r.loop == nil {
		panic("aio: this Future or Task is a zero value; make one with async.NewFuture or async.Go")
	}
	if r.loop.Phase() < PhaseSealed {
		return false
	}
	if r.failAbandoned() && r.extras.Load() != nil {
		r.wakeWaiters()
	}
	return true
}

// failIfLate fails r if it is still pending although its loop has been sealed.
func (r *Result) failIfLate() {
	if r.state.Load() <= claimed {
		r.failIfOutlived()
	}
}

// Abandon fails r unless it is done, and wakes its waiters. The caller is on the sealed loop.
func (r *Result) Abandon() {
	r.failAbandoned()
	r.waiters.WakeAll() // If another goroutine has just settled r, its own wake-up may come too late.
}

// failAbandoned fails r with ErrClosed, and reports false if r was done already.
func (r *Result) failAbandoned() bool {
	for s := r.state.Load(); s <= claimed; s = r.state.Load() {
		if s != claimed && r.state.CompareAndSwap(s, claimed) {
			r.abandoned = true
			r.publish(failed, loopimpl.ErrClosed)
			return true
		}
		runtime.Gosched() // Another goroutine is a few instructions from publishing.
	}
	return false
}

// Cancelled reports whether r was cancelled.
func (r *Result) Cancelled() bool { return r.state.Load() == cancelled }

// Failed reports whether r is done with a real error.
func (r *Result) Failed() bool { return r.state.Load() == failed }

// Abandoned reports whether r, which is done, was still pending at the end of its loop.
func (r *Result) Abandoned() bool { return r.abandoned }

// Peek returns the error of r, which is done, without counting as reading it.
func (r *Result) Peek() error { return r.err }

// Err returns r's error, or nil if r is not done. It is the one way to mark an error as read.
func (r *Result) Err() error {
	if !r.IsDone() || r.err == nil {
		return nil
	}
	r.unreadEntry().markRead()
	return r.err
}

// ReportUnread hands r's error to the handler now, unless it has been read or reported.
func (r *Result) ReportUnread() { r.unreadEntry().Report() }

// Outcome returns what a typed handle's Result method does, given where its value lies.
func Outcome[T any](r *Result, value *T) (zero T, err error) {
	switch {
	case r.state.Load() == succeeded:
		return *value, nil
	case !r.IsDone():
		return zero, errs.ErrPending
	case r.abandoned: // A job that the loop gave up on may still be writing its value.
		return zero, r.err
	}
	return *value, r.Err()
}

// Claim gives its first caller the right to write a future's value, after which it must call Succeed.
func (r *Result) Claim() bool {
	r.checkContexts()
	if !r.IsDone() && r.state.CompareAndSwap(pending, claimed) {
		return true
	}
	r.letClaimantFinish()
	return false
}

// letClaimantFinish sees to it that a caller who is told that it came too late finds r done.
func (r *Result) letClaimantFinish() {
	for r.state.Load() == claimed {
		runtime.Gosched()
	}
}

// Succeed completes what Claim began.
func (r *Result) Succeed() {
	r.publish(succeeded, nil)
	r.wakeWaiters()
}

// Cancel cancels a future, and reports whether it was still pending.
func (r *Result) Cancel() bool {
	if !r.Claim() {
		return false
	}
	r.publish(cancelled, context.Canceled)
	r.wakeWaiters()
	return true
}

// Fail gives a future an error, and reports whether it was still pending. source names it, should nobody read that.
func (r *Result) Fail(source string, err error) bool {
	r.checkContexts()
	// The claim and the entry are one step, so that the loop cannot close in between.
	claim := func() bool { return r.loop.Phase() < PhaseSealed && r.state.CompareAndSwap(pending, claimed) }
	if r.IsDone() || !r.addUnread(callersContext(), source, err, claim) {
		r.letClaimantFinish()
		return false
	}
	r.publish(failed, err)
	r.wakeWaiters()
	return true
}

// publish makes the result visible to every goroutine. The caller sees to it that the loop wakes r.waiters.
func (r *Result) publish(state uint32, err error) {
	if err != nil {
		r.err = err
	}
	r.state.Swap(state) // This is a handshake with Listeners.
	if x := r.extras.Load(); x != nil {
		x.listeners.fire()
	}
}

func (r *Result) wakeWaiters() {
	if r.loop.OnLoop() {
		r.waiters.WakeAll()
	} else {
		r.loop.Send(turn.Func(r.waiters.WakeAllDecided))
	}
}

// Listeners returns the way to wait for r from off its loop. It has fired if r is done.
func (r *Result) Listeners() *Listeners {
	listeners := &r.needExtras().listeners
	if r.IsDone() {
		listeners.fire() // Whoever settled r may not have seen the extras.
	}
	return listeners
}

// Listen has l told when r is done, and returns the set to remove it from.
func (r *Result) Listen(l *Listener) *Listeners {
	listeners := r.Listeners()
	listeners.Add(l)
	r.failIfLate() // A loop that was sealed in the meantime may have missed the listener.
	return listeners
}

// Done returns a channel that is closed when r is done.
func (r *Result) Done() <-chan struct{} {
	done := r.Listeners().channel()
	r.failIfLate() // A loop that was sealed in the meantime may have missed the channel.
	return done
}

// checkContexts comes before r is settled, so that a listener whose ctx has ended by now knows that this came first.
func (r *Result) checkContexts() {
	if x := r.extras.Load(); x != nil {
		x.listeners.checkContexts()
	}
}

func (r *Result) needExtras() *extras {
	if r.extras.Load() == nil {
		x := new(extras)
		if r.bare && r.loop != nil {
			x.listeners.init(&r.loop.futures, r)
		}
		r.extras.CompareAndSwap(nil, x)
	}
	return r.extras.Load()
}

func (r *Result) addUnread(ctx context.Context, source string, err error, claim func() bool) bool {
	if r.ignored() {
		return claim == nil || claim()
	}
	registry := &loopless
	if r.loop != nil {
		registry = &r.loop.unread
	}
	e := enterUnread(ctx, registry, r, source, err, claim)
	if e != nil {
		r.needExtras().unread.Swap(e)
		if r.ignored() { // Ignore has come in between, on another goroutine.
			e.markRead()
		}
	}
	return e != nil
}

// Ignore keeps r's error from being reported, whether it is there yet or not.
func (r *Result) Ignore() {
	r.needExtras().ignored.Swap(true) // This is a handshake with addUnread.
	r.unreadEntry().markRead()
}

func (r *Result) ignored() bool {
	x := r.extras.Load()
	return x != nil && x.ignored.Load()
}

func (r *Result) unreadEntry() *unreadError {
	if x := r.extras.Load(); x != nil {
		return x.unread.Load()
	}
	return nil
}
