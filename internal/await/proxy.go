package await

import (
	"context"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// This file serves the awaiting calls that come from off a loop: from a plain goroutine, or from a task of another loop.
//
// Such a call is made by a proxy task, on the loop and on the caller's behalf. That way queues and connections have one
// implementation, and no lock. Closing cancels proxy tasks last, when the other tasks have ended.
//
// Invariants:
//   - A call is active or idle. While it is active its caller waits, whatever happens, so it may use the caller's memory
//     and have effects. While it is idle it has had no effect, and its caller may withdraw it without the loop's help.
//     So a caller obeys its ctx even while the loop is stopped or held up.
//   - A call is idle until the loop gets to it, and between Pause and Resume.
//   - A call that has been withdrawn is never active again.

// Request is a call that is to be made on a loop.
type Request struct {
	Loop *sched.Loop
	Op   string
	// Guard, if it is not nil, can end the call as its ctx does.
	Guard Guard
	// IfWaiting, if it is not nil, is a second ctx, which ends the call only if that has to wait.
	IfWaiting context.Context
	// AlwaysParks says that the call parks even if the system can finish it at once. IfWaiting then ends it only if it has not
	// finished after a short time.
	AlwaysParks bool
}

// Guard is something other than a ctx that ends a call, such as a socket's deadline.
type Guard interface {
	// Check returns the error that the call is to end with. Failing that, it returns when to ask again: once changed is
	// closed, or after within, which may be turn.Never. Any goroutine may call it.
	Check() (changed <-chan struct{}, within time.Duration, err error)
}

// Run calls fn in a task of r.Loop and returns its error. That is the calling task if it is one, and otherwise a proxy
// task whose ctx ends when ctx does. f is the caller's fiber.
func (r Request) Run(ctx context.Context, f *sched.Fiber, fn func(context.Context, *sched.Fiber) error) error {
	if f.Loop() == r.Loop {
		return fn(ctx, f)
	}
	if err := CheckReachable(r.Loop, r.Op); err != nil {
		return err
	}
	p := &proxyTask{fn: fn}
	if r.guarded(f) {
		p.call.over.Init(nil)
	} else {
		p.call.over.Init(f)
	}
	spec := sched.Spec{Op: r.Op, Name: r.Op, Body: p, Origin: callsite.Address(fn), Kind: sched.Proxy, Joined: true}
	if !p.task.StartOn(ctx, r.Loop, &spec) {
		return errs.Closed(r.Op)
	}
	return p.await(ctx, f, r)
}

// ByProxy is Request.Run for a call that only its ctx ends.
func ByProxy(ctx context.Context, l *sched.Loop, f *sched.Fiber, op string, fn func(context.Context, *sched.Fiber) error) error {
	return Request{Loop: l, Op: op}.Run(ctx, f, fn)
}

// Call calls fn on l and returns its error, or returns ctx's error and never calls it. fn is short and does not wait, so
// it needs no task, and l need not be running. A plain callback may use it.
func Call(ctx context.Context, l *sched.Loop, op string, fn func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.OnLoop() {
		return fn()
	}
	var err error
	if l.TryCall(func() { err = fn() }) {
		return err
	}
	return sendAndWait(ctx, l, op, fn)
}

func sendAndWait(ctx context.Context, l *sched.Loop, op string, fn func() error) error {
	if err := CheckReachable(l, op); err != nil {
		return err
	}
	var c call
	var err error
	f := l.Caller()
	c.over.Init(f)
	l.Send(turn.Func(func() {
		if c.activate() {
			err = fn()
			c.finish()
		}
	}))
	if cancelled := Signal(ctx, f, op, &c.over); cancelled != nil && c.withdraw(f, op) {
		return cancelled
	}
	return err
}

// proxyTask is the body of a proxy task.
type proxyTask struct {
	task sched.Task
	call call
	fn   func(context.Context, *sched.Fiber) error
	err  error
}

// Call implements sched.Body.
func (p *proxyTask) Call(ctx context.Context) error {
	if !p.call.activate() {
		return nil
	}
	err := p.fn(ctx, p.task.Fiber())
	if err != nil && p.task.Result().Loop().Phase() >= sched.PhaseClosingProxies && sched.IsCancellation(ctx, err) {
		err = errs.Closed(p.task.Name())
	}
	p.err = err
	return nil
}

// callOf returns the call that f's task makes, or nil if that is not a proxy task.
func callOf(f *sched.Fiber) *call {
	if t := f.Task(); t.Kind() == sched.Proxy {
		if p, ok := t.Body().(*proxyTask); ok {
			return &p.call
		}
	}
	return nil
}

// Pause says that f's task is about to wait, and has had no effect so far. If it is a proxy task, its caller may leave
// from now on. The task calls Resume after the wait.
func Pause(f *sched.Fiber) {
	if c := callOf(f); c != nil {
		c.pause()
	}
}

// Resume undoes Pause. If it reports false, the caller has left: the task passes on whatever it was woken for, and
// returns without an effect and without touching the caller's memory.
func Resume(f *sched.Fiber) bool {
	c := callOf(f)
	return c == nil || c.activate()
}

// Park is Fiber.Park between Pause and Resume. If the caller has left, it passes its wake-up on and returns an error.
func Park(ctx context.Context, f *sched.Fiber, q *sched.WaitList, op string) error {
	Pause(f)
	err := f.Park(ctx, q, op)
	if !Resume(f) && err == nil {
		q.WakeOne()
		return context.Canceled
	}
	return err
}

// Keep says that f's task has had an effect, so that a Pause in the code that it goes on to call does nothing.
func Keep(f *sched.Fiber) {
	if c := callOf(f); c != nil {
		c.keep()
	}
}
