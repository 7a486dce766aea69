package runner

import (
	"fmt"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/goid"
)

// thread is how a goroutine is locked to a thread, as far as that can be seen.
//
// The runtime kills the process if a coroutine is resumed on another thread, or under other counts of locks, than it was
// made under. Besides the user's LockOSThread, the runtime itself takes a lock while packages are initialised, and another
// for each callback from C.
type thread struct {
	goid.Header
	runtimeLocks int
	id           int // zero if the goroutine is not locked, or the system does not say
}

func currentThread() thread {
	t := thread{Header: goid.ReadHeader()}
	if !t.Locked {
		return t
	}
	t.id = threadID()
	for function := range callsite.Functions(callsite.Callers()) {
		if function == "runtime.doInit1" || function == "runtime.cgocallbackg" {
			t.runtimeLocks++
		}
	}
	return t
}

var (
	errThreadLock = fmt.Errorf("%w: its tasks began under another runtime.LockOSThread state", errs.ErrOffLoop)
	// errNowLocked is the kind of errThreadLock that any goroutine which is not locked gets around.
	errNowLocked = fmt.Errorf("%w", errThreadLock)
)

// checkSuccessor returns an error unless next may drive a loop whose last driver was last.
func (last thread) checkSuccessor(op string, next thread, hasFibers bool) error {
	const cure = "drive and close it in the same state as before; init functions and callbacks from C hold a lock of their own"
	lockedByUser := last.Locked && last.runtimeLocks == 0
	switch {
	case last.Locked && next.Number != last.Number && (lockedByUser || hasFibers):
		return errs.Misuse(op, errs.ErrOffLoop, "a thread-locked goroutine has driven this loop, so drive and close it there")
	case !hasFibers:
		return nil
	case !last.Locked && next.Locked:
		return errs.Misuse(op, errNowLocked, cure)
	case last.Locked && next != last:
		return errs.Misuse(op, errThreadLock, cure)
	}
	return nil
}
