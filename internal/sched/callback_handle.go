package sched

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// This file schedules the user's plain callbacks, and makes the handles that cancel them.
//
// Invariants:
//   - A handle's state changes once, by a compare-and-swap, so a callback that Cancel has stopped never runs.
//   - The rest of a handle belongs to its loop.
//
// Any goroutine may call the functions.

// The states of a Handle.
const (
	handleScheduled uint32 = iota
	handleRan
	handleCancelled
)

// Handle is a plain callback that has been scheduled.
type Handle struct {
	loop    *Loop
	fn      func()
	undo    func() // takes it off the timer heap, the selector or a result
	err     error  // why it was refused
	state   atomic.Uint32
	repeats bool
}

// CallbackPlacer is supplied by a loop on which a callback belongs to where it was scheduled from, such as a simulated host.
// Its methods are called there.
type CallbackPlacer interface {
	// PlaceCallback returns what to call in place of fn.
	PlaceCallback(fn func()) func()
	// PlaceTimer returns a function that gives the callback for a handle's timer.
	PlaceTimer() func(*Handle) loopimpl.Callback
}

// placed returns fn, as l wants it to be called. l and fn may be nil.
func placed(l *Loop, fn func()) func() {
	if placer, ok := Supplied[CallbackPlacer](l); ok && fn != nil {
		return placer.PlaceCallback(fn)
	}
	return fn
}

// newHandle has schedule called on the loop, unless the call is refused.
func newHandle(l *Loop, op string, fn func(), schedule func(*Handle)) *Handle {
	h := &Handle{loop: l, fn: placed(l, fn)}
	if fn == nil {
		h.err = errs.NilFunc(op)
		return h
	}
	accepted := l.SendBefore(l.newWorkLimit(), turn.Func(func() {
		if h.state.Load() == handleScheduled {
			schedule(h)
		}
	}))
	if !accepted {
		h.err = errs.Closed(op)
	}
	return h
}

// Soon appends fn to l's ready deque.
func Soon(l *Loop, op string, fn func()) *Handle { return newHandle(l, op, fn, (*Handle).queue) }

// Later runs fn in d.
func Later(l *Loop, op string, d time.Duration, fn func()) *Handle {
	return startTimer(l, op, l.After(d), fn)
}

// At runs fn at t.
func At(l *Loop, op string, t time.Time, fn func()) *Handle {
	if err := l.CheckDeadline(t); err != nil {
		return &Handle{loop: l, err: fmt.Errorf("%s: %w", op, err)}
	}
	return startTimer(l, op, l.Offset(t), fn)
}

func startTimer(l *Loop, op string, at time.Duration, fn func()) *Handle {
	callback := func(h *Handle) loopimpl.Callback { return h }
	if placer, ok := Supplied[CallbackPlacer](l); ok {
		callback = placer.PlaceTimer()
	}
	return newHandle(l, op, fn, func(h *Handle) {
		timer := l.StartTimer(at, callback(h))
		h.undo = func() { l.StopTimer(timer) }
	})
}

// AddFD runs fn on every turn that finds a descriptor ready. add is a method of loopimpl.Descriptors.
func AddFD(l *Loop, op string, fd uintptr, fn func(),
	add func(loopimpl.Descriptors, uintptr, loopimpl.Callback) (func(), error),
) (*Handle, error) {
	if fn == nil {
		return nil, errs.NilFunc(op)
	}
	h := &Handle{loop: l, fn: fn, repeats: true}
	var err error
	doAndWait(l, func() {
		descriptors, ok := l.Capability(loopimpl.DescriptorsKey{}).(loopimpl.Descriptors)
		switch {
		case l.Phase() >= PhaseSealed:
			err = errs.Closed(op)
		case !ok:
			err = errs.Misuse(op, errors.ErrUnsupported, "this loop has no selector, so use the default one")
		default:
			h.undo, err = add(descriptors, fd, h)
			if err != nil {
				err = fmt.Errorf("%s: %w", op, err)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// doAndWait returns when work has run on l. It does not switch tasks; Owner.sendAndWait says what work may do.
func doAndWait(l *Loop, work func()) {
	if l.OnLoop() {
		work()
		return
	}
	l.owner.sendAndWait(CallersOwner(), work)
}

// Cancel reports whether it kept the callback from running, or from running again.
func (h *Handle) Cancel() bool {
	if h.Err() != nil || !h.state.CompareAndSwap(handleScheduled, handleCancelled) {
		return false
	}
	if h.repeats {
		doAndWait(h.loop, h.release) // The caller is about to close the descriptor.
	} else {
		h.loop.Send(turn.Func(h.release))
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
	if h.err == nil && h.loop.IsClosed() && h.state.Load() == handleScheduled {
		return loopimpl.ErrClosed
	}
	return h.err
}

// Run is the callback of h's timer or descriptor. Only the loop's driver calls it.
func (h *Handle) Run() { h.loop.RunCallback(h.call) }

func (h *Handle) queue() { h.loop.QueueCallback(h.call) }

// call calls the user's function, unless h has been cancelled.
func (h *Handle) call() {
	fn := h.fn
	switch {
	case h.repeats && h.state.Load() == handleScheduled:
		fn()
	case h.state.CompareAndSwap(handleScheduled, handleRan):
		h.fn, h.undo = nil, nil
		fn()
	}
}
