package sched

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aio/aio/loopimpl"
)

// The states of a Handle.
const (
	scheduled uint32 = iota
	spent
	revoked
)

// Handle is a plain callback of the user's.
type Handle struct {
	loop    *Loop
	fn      func()
	undo    func() // takes it off the timer heap, the selector or a cell
	err     error  // why it was refused
	state   atomic.Uint32
	repeats bool
}

// newHandle has schedule called on the loop, unless the call is refused.
func (l *Loop) newHandle(op string, fn func(), schedule func(*Handle)) *Handle {
	h := &Handle{loop: l, fn: fn}
	if fn == nil {
		h.err = NilFunc(op)
	} else if !l.accept(callbackFunc(func() {
		if h.state.Load() == scheduled {
			schedule(h)
		}
	})) {
		h.err = Closed(op)
	}
	return h
}

// CallSoon appends fn to the ready deque. Any goroutine may call it.
func (l *Loop) CallSoon(fn func()) *Handle {
	return l.newHandle("async.Loop.CallSoon", fn, func(h *Handle) { h.wake() })
}

// CallLater runs fn in d. Any goroutine may call it.
func (l *Loop) CallLater(d time.Duration, fn func()) *Handle {
	return l.callAt("async.Loop.CallLater", l.after(d), fn)
}

// CallAt runs fn at t. Any goroutine may call it.
func (l *Loop) CallAt(t time.Time, fn func()) *Handle {
	const op = "async.Loop.CallAt"
	if err := l.CheckDeadline(t); err != nil {
		return &Handle{loop: l, err: fmt.Errorf("%s: %w", op, err)}
	}
	return l.callAt(op, l.Offset(t), fn)
}

func (l *Loop) callAt(op string, at time.Duration, fn func()) *Handle {
	return l.newHandle(op, fn, func(h *Handle) {
		timer := l.StartTimer(at, (*firing)(h))
		h.undo = func() { l.StopTimer(timer) }
	})
}

// AddWatcher runs fn on every turn that finds a descriptor ready. add is a method of loopimpl.Descriptors.
func (l *Loop) AddWatcher(op string, fd uintptr, fn func(),
	add func(loopimpl.Descriptors, uintptr, loopimpl.Callback) (func(), error),
) (*Handle, error) {
	if fn == nil {
		return nil, NilFunc(op)
	}
	h := &Handle{loop: l, fn: fn, repeats: true}
	var err error
	l.visitAndBlock(func() {
		descriptors, ok := l.impl.Capability(loopimpl.DescriptorsKey{}).(loopimpl.Descriptors)
		if l.phase.Load() >= sealed {
			err = Closed(op)
		} else if !ok {
			err = Misuse(op, errors.ErrUnsupported, "this loop has no selector, so use the default one")
		} else if h.undo, err = add(descriptors, fd, (*firing)(h)); err != nil {
			err = fmt.Errorf("%s: %w", op, err)
		}
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Cancel reports whether it kept the callback from running (again). Any goroutine may call it.
func (h *Handle) Cancel() bool {
	if h.Err() != nil || !h.state.CompareAndSwap(scheduled, revoked) {
		return false
	}
	if h.repeats {
		h.loop.visitAndBlock(h.release) // the caller is about to close the descriptor
	} else {
		h.loop.Visit(h.release)
	}
	return true
}

func (h *Handle) release() {
	if h.undo != nil {
		h.undo()
	}
	h.fn, h.undo = nil, nil
}

// Err returns why the callback was refused or dropped.
func (h *Handle) Err() error {
	if h.err == nil && h.loop.IsClosed() && h.state.Load() == scheduled {
		return loopimpl.ErrClosed
	}
	return h.err
}

// wake appends h to the ready deque.
func (h *Handle) wake() bool {
	if h.loop.shutdown.final {
		// Another goroutine settled a future, or a job failed, as the loop closed. A visit must not run users' code.
		if h.state.CompareAndSwap(scheduled, spent) {
			go h.fn()
		}
		return true
	}
	h.loop.queued++
	h.loop.soon((*queuedHandle)(h))
	return true
}

// queuedHandle is a Handle that closing waits for.
type queuedHandle Handle

func (h *queuedHandle) Run() {
	h.loop.queued--
	(*firing)(h).Run()
}

// firing is a Handle as the underlying loop sees it.
type firing Handle

func (h *firing) Run() {
	fn := h.fn
	if h.repeats {
		if h.state.Load() == scheduled {
			h.loop.callBack(fn)
		}
	} else if h.state.CompareAndSwap(scheduled, spent) {
		h.fn, h.undo = nil, nil
		h.loop.callBack(fn)
	}
}

// callBack runs a plain callback. Its frame is how a stall report finds the driver's stack.
//
//go:noinline
func (l *Loop) callBack(fn func()) {
	l.inCallback.publish()
	returned := false
	defer func() {
		if !returned {
			_ = l.inCallback.unwound(recover())
		}
	}()
	fn()
	returned = true
}
