// Package blocking makes calls that block, such as a Read of os.Stdin or a round trip of net/http, suspend a task instead.
// It is the one mechanism under stream's wrappers and all of package web.
//
// A task's call runs on a goroutine of its own while the task is suspended. If the task's innermost scope ends first, the
// task goes on and the call is left under way, so a call does not use the task's memory, unless it can be aborted.
// A goroutine makes the call itself.
//
// Invariants:
//   - All state is under a sync.Mutex that nobody holds while it waits or while it runs the user's code.
//   - A goroutine needs no loop to make progress, unless a task is ahead of it in a queue. Libraries call from their own
//     goroutines while they hold a mutex that a task is about to take.
//   - No loop waits for a call when it closes.
package blocking

import (
	"errors"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

// Caller is the task or goroutine that makes a call. The zero Caller is a goroutine.
type Caller struct {
	fiber *sched.Fiber
	op    string
}

// Begin starts an awaiting call named op, and may yield. It fails in a plain callback.
func Begin(op string) (Caller, error) {
	f, err := sched.Begin(nil, op)
	return Caller{fiber: f, op: op}, err
}

// InTask reports whether the calling goroutine runs a task.
func InTask() bool { return (*sched.Loop)(nil).Caller() != nil }

// InJob reports whether the calling goroutine runs a job.
func InJob() bool { return sched.CurrentGoroutine().Job != nil }

// Loop returns the loop of c's task, or nil if c is a goroutine.
func (c Caller) Loop() *sched.Loop { return c.fiber.Loop() }

// MayOverlap reports whether c is a task beside which a goroutine may work ahead. It may not if the loop has to know of each
// wait for a goroutine, since whether the task then had to wait would be left to chance.
func (c Caller) MayOverlap() bool {
	_, tracked := sched.Supplied[GoroutineWaiter](c.Loop())
	return c.fiber != nil && !tracked
}

// Err returns an error if c is a task whose innermost scope has ended.
func (c Caller) Err() error {
	if c.fiber == nil {
		return nil
	}
	if err := c.fiber.Context().Err(); err != nil {
		return netio.Interrupted(err)
	}
	return nil
}

var errGoexit = errors.New("the call ended in runtime.Goexit")

// protect calls fn and then done, also if fn panics or ends its goroutine. A panic is reported to l, and becomes the error.
func protect(l *sched.Loop, fn func() (int, error), done func(int, error)) {
	n, err := 0, errGoexit
	defer func() {
		if value := recover(); value != nil {
			err = sched.NewPanicError(value)
			l.Report(err)
		}
		done(n, err)
	}()
	n, err = fn()
}
