package sched

import (
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// This file says which goroutine has a loop, and carries work to the loop from all others.
//
// Invariants:
//   - A loop has at most one owner. While the loop runs, that is its driver, the goroutine that called Acquire. At other
//     times a goroutine that brings work owns the loop for as long as that work takes. So a loop behaves the same
//     before, between and after its runs, and the loop's own path takes no lock. A driver that is idle lends the loop likewise.
//   - Work that is sent here is short. It does not wait, and it queues the user's code instead of running it.
//   - The work that one goroutine sends runs in order.
//   - The phase changes only when no work is waiting, so work that was accepted in a phase runs in that phase.

// Phase is how far a loop has got with closing.
type Phase uint32

// The phases, in their order.
const (
	PhaseOpen           Phase = iota
	PhaseClosing              // Tasks are cancelled, and other goroutines can start no more.
	PhaseClosingProxies       // Only proxy tasks are left. They are cancelled, and no more may come.
	PhaseSealed               // No task is left and none can start. Pending futures have failed.
	PhaseClosed               // The loop's resources are freed.
	PhaseNever                // No loop gets here, so work that is sent with this limit is always accepted.
)

// Owner guards one loop. Any goroutine may call its methods, unless their comments say otherwise.
type Owner struct {
	goroutine atomic.Uintptr // the goid.ID of the owner, or zero
	phase     atomic.Uint32  // changes under mu
	driven    atomic.Bool    // changes under mu
	pending   atomic.Bool    // The inbox has work. It changes under mu.
	requests  atomic.Uint32  // see requests.go
	impl      loopimpl.Loop
	singly    bool // see Hooks.RunsSentWorkSingly
	done      <-chan struct{}
	closed    Listeners

	// The inbox holds the work that waits for the driver. Posting each piece to impl would not do: a driver that stops has
	// to finish the work, which would otherwise wait for a run that may never come.
	mu    sync.Mutex
	inbox []loopimpl.Callback
	spare []loopimpl.Callback // the driver's

	outer   *Owner // the loop whose task or callback drives this one, if any
	blocked int    // under blockedMu; see owner_wait.go
}

// init readies the zero Owner.
func (o *Owner) init(impl loopimpl.Loop, singly bool) {
	o.impl, o.singly, o.done = impl, singly, o.closed.channel()
}

// MarkDone says that the loop has closed, and that the driver which closed it has released it.
func (o *Owner) MarkDone() { o.closed.fire() }

// is reports whether the goroutine with the given ID is the owner.
func (o *Owner) is(id goid.ID) bool { return goid.ID(o.goroutine.Load()) == id }

// Phase returns the loop's phase.
func (o *Owner) Phase() Phase { return Phase(o.phase.Load()) }

// Driven reports whether the loop has a driver.
func (o *Owner) Driven() bool { return o.driven.Load() }

// send has the owner run work, and reports true, unless the loop has reached the phase limit. The caller is not the owner.
func (o *Owner) send(work loopimpl.Callback, limit Phase) bool {
	o.mu.Lock()
	if o.Phase() >= limit {
		o.mu.Unlock()
		return false
	}
	if !o.Driven() {
		defer o.mu.Unlock()
		o.runAsOwner(work.Run)
		return true
	}
	o.inbox = append(o.inbox, work)
	first := len(o.inbox) == 1
	if first {
		o.pending.Store(true)
	}
	o.mu.Unlock()
	if first || o.singly {
		// This fails only if impl has closed, and then the driver is about to stop and empty the inbox.
		_ = o.impl.Post(o)
	}
	return true
}

// runIfStopped runs work as the owner if the loop has no driver, and reports whether it did.
func (o *Owner) runIfStopped(work func()) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.Driven() {
		return false
	}
	o.runAsOwner(work)
	return true
}

// runAsOwner runs work as the owner. The caller holds mu while the loop has no driver, or has borrowed the loop from an idle one.
func (o *Owner) runAsOwner(work func()) {
	defer o.goroutine.Store(o.goroutine.Swap(uintptr(goid.Get())))
	work()
}

// Run empties the inbox or, if work runs singly, takes the oldest piece. It is the callback that send posts to the driver.
func (o *Owner) Run() {
	o.mu.Lock()
	inbox := o.inbox
	o.inbox, o.spare = o.spare, nil
	if o.singly && len(inbox) > 1 {
		inbox, o.inbox = inbox[:1:1], inbox[1:]
	} else {
		o.pending.Store(false)
	}
	o.mu.Unlock()
	for _, work := range inbox {
		work.Run()
	}
	o.spare = turn.Recycle(inbox)
}

// emptyInbox runs under mu, so nothing arrives until that is released.
func (o *Owner) emptyInbox() {
	for _, work := range o.inbox {
		work.Run()
	}
	o.inbox = turn.Recycle(o.inbox)
	o.pending.Store(false)
}

// Acquire makes the calling goroutine the driver, unless check returns an error. While check runs, no other goroutine
// owns a loop that has no driver. outer is the loop that the caller is on, or nil.
func (o *Owner) Acquire(outer *Owner, check func() error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := check(); err != nil {
		return err
	}
	o.outer = outer
	o.driven.Store(true)
	o.goroutine.Store(uintptr(goid.Get()))
	return nil
}

// Release empties the inbox and then, if ready says so, leaves the loop without a driver. It reports whether it did, and
// only the driver calls it.
func (o *Owner) Release(ready func() bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emptyInbox()
	if !ready() {
		return false
	}
	o.requests.And(^stopRequest)
	o.outer = nil
	o.goroutine.Store(0)
	o.driven.Store(false)
	return true
}

// Advance empties the inbox and then, if ready is nil or says so, moves the loop to the given phase. It reports whether it
// did, and only the driver calls it.
func (o *Owner) Advance(to Phase, ready func() bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emptyInbox()
	if ready != nil && !ready() {
		return false
	}
	o.phase.Store(uint32(to))
	return true
}
