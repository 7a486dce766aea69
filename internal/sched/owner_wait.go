package sched

import (
	"sync"

	"github.com/aio/aio/internal/turn"
)

// blockedMu guards Owner.blocked of every loop. While it is held, an owner that is blocked in sendAndWait stays there.
var blockedMu sync.Mutex

// sendAndWait has work run on o's loop, and blocks the calling goroutine until it has. caller is the loop that this
// goroutine is on, or nil. It is not o.
//
// The owners of two loops may wait for each other here. To break such a cycle, a caller that finds o's owner blocked in
// this function runs work in that owner's place. So work must be safe in the middle of a step, and must not ask whether it is
// on the loop.
func (o *Owner) sendAndWait(caller *Owner, work func()) {
	blockedMu.Lock()
	caller.markBlocked(+1)
	defer func() {
		caller.markBlocked(-1)
		blockedMu.Unlock()
	}()
	if o.blocked > 0 {
		work()
		return
	}
	blockedMu.Unlock()
	defer blockedMu.Lock()
	done := make(chan struct{})
	o.send(turn.Func(func() {
		defer close(done)
		work()
	}), PhaseNever)
	<-done
}

// markBlocked counts the caller as blocked on o's loop, and on the loops whose steps drive that one.
func (o *Owner) markBlocked(delta int) {
	for ; o != nil; o = o.outer {
		o.blocked += delta
	}
}
