package turn

import (
	"sync"
	"sync/atomic"
)

// Waker ends the wait of a sleeping loop. Wake does not block.
type Waker interface{ Wake() }

// Inbox carries callbacks from any goroutine to the loop. However many are posted, a sleeping loop is woken once and
// a busy one not at all.
type Inbox struct {
	pending atomic.Bool // It lets a turn see that there are no posts without taking the lock.
	idle    *idleState  // It is set for good by Core.InitIdle, so that Core.Sleep need not take the lock.

	mu      sync.Mutex
	posts   []Callback
	sleeper Waker
	closed  bool
}

// Post adds cb and reports whether it was accepted. An accepted callback runs once.
func (in *Inbox) Post(cb Callback) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return false
	}
	in.posts = append(in.posts, cb)
	if len(in.posts) > 1 {
		return true
	}
	in.pending.Swap(true) // This is a handshake with Core.Sleep.
	if in.idle != nil && in.idle.waiting.Load() {
		in.idle.waker.Wake()
	}
	if in.sleeper != nil {
		// This happens under the lock, so that the loop cannot close the wake descriptor first.
		in.sleeper.Wake()
		in.sleeper = nil
	}
	return true
}

// Pending reports whether there are posts to collect.
func (in *Inbox) Pending() bool { return in.pending.Load() }

// Sleep has the next Post call w. It reports false, and does nothing, if a post is already there.
func (in *Inbox) Sleep(w Waker) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.posts) > 0 {
		return false
	}
	in.sleeper = w
	return true
}

// Awake undoes Sleep.
func (in *Inbox) Awake() {
	if in.Pending() {
		return // Post has cleared the sleeper.
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sleeper = nil
}

// take returns the posts, and keeps empty to collect the next ones in.
func (in *Inbox) take(empty []Callback) []Callback {
	in.mu.Lock()
	defer in.mu.Unlock()
	posts := in.posts
	in.posts = empty
	in.pending.Store(false)
	return posts
}

// close refuses further posts, and returns those that were accepted.
func (in *Inbox) close() []Callback {
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	return in.take(nil)
}
