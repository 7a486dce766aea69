// Package loopimpl defines the event loop that aio runs on, and provides the default one: a ready deque, a timer heap
// and a selector.
//
// A loop knows callbacks, not tasks. Programs need this package only to decorate the default loop or to write their
// own, which they check with package looptest and hand to async.WithLoop.
package loopimpl

import (
	"errors"
	"time"
)

var (
	// ErrClosed means that the loop is closed, or closed before the work was done.
	ErrClosed = errors.New("the loop is closed")
	// ErrDeadlock means that what is waited for can never happen.
	ErrDeadlock = errors.New("deadlock")
)

// Callback is work for a loop. It is an interface, not a func, so that scheduling an existing object allocates nothing.
type Callback = interface{ Run() }

// Timer names one call of CallAt. Its fields mean whatever the loop that made it wants; a loop that reuses its records
// tells the uses apart by Seq. The zero Timer names nothing.
type Timer struct {
	Ref any
	Seq uint64
}

// Loop is an event loop. Any goroutine may call Now and Post. The other methods are called by one goroutine at a time,
// which need not always be the same, and all but RunOnce and Close may be called from a callback.
//
// Loop will never gain a method: what is optional comes through Capability.
type Loop interface {
	// Now returns the time on the loop's clock, which never goes back.
	Now() time.Time

	// CallSoon appends cb to the ready deque. After Close it never runs.
	CallSoon(cb Callback)

	// CallAt schedules cb for the first turn that finds Now at or past t. Timers run in the order of their deadlines,
	// and equal deadlines in the order of the calls. After Close it never runs.
	CallAt(t time.Time, cb Callback) Timer

	// Cancel stops a timer that has not run, even one that is due in this turn, and lets go of its callback. It reports
	// whether it did.
	Cancel(t Timer) bool

	// Post is CallSoon for any goroutine. It wakes the loop and never blocks. If it returns nil, cb runs exactly once,
	// during Close at the latest; after Close it returns ErrClosed.
	Post(cb Callback) error

	// RunOnce runs one turn: it polls for descriptors and posts, moves due timers to the ready deque, and runs the
	// callbacks that are ready at that moment, first in, first out. With wait set and nothing ready, it first waits for
	// something, though it may give up early and run nothing. A loop on virtual time that has nothing to wait for
	// returns ErrDeadlock, and a closed loop ErrClosed. If a callback panics or calls runtime.Goexit, the next turn
	// goes on with the rest.
	RunOnce(wait bool) error

	// Capability returns the optional feature that key names, or nil. A decorator passes on the keys that it does not
	// know: networking and simulation arrive this way. See DescriptorsKey.
	Capability(key any) any

	// Close runs the accepted posts, drops all other work and frees the loop's resources. Closing again does nothing.
	Close() error
}

// DescriptorsKey is the key under which a loop that has a selector offers Descriptors.
type DescriptorsKey struct{}

// Descriptors watches file descriptors. Watching is level-triggered: every turn that finds the descriptor ready, hung
// up or in error queues the callback. Once remove has been called, which must happen before the descriptor is closed,
// the callback does not run again, even if it is queued. A second reader, or writer, of one descriptor is an error.
type Descriptors interface {
	AddReader(fd uintptr, cb Callback) (remove func(), err error)
	AddWriter(fd uintptr, cb Callback) (remove func(), err error)
}
