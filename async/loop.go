package async

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
)

// Loop is an event loop that a program drives and closes itself; Run does both for the common case. Any goroutine may
// call its methods, and one at a time may drive it. Once a thread-locked goroutine has, only that one may.
//
// Tasks are coroutines, and Go's runtime kills the process if one is switched under another runtime.LockOSThread state than it was
// made in. So a thread-locked driver keeps its one lock, without nesting another, until the loop has closed. The runtime holds a lock
// of its own during init functions and during each callback from C. Tasks that are suspended when such a run ends can go on only in
// the same state, as in another callback on that thread, and any other run fails with [ErrOffLoop].
//
// RunOnce, RunForever and RunUntilComplete each walk the caller's stack to see that state, which takes tens of microseconds on a
// deep one. So call RunOnce once a frame, and not in a tight loop.
type Loop struct{ loopBox }

type loopBox = opaque.Box[runner.Loop]

// Run runs main as a task on a new loop, on this goroutine, and returns its error. When main has returned, Run closes
// the loop, which cancels the other tasks and waits for them. If ctx ends, so does main's ctx, and Run still waits.
func Run(ctx context.Context, main func(context.Context) error, opts ...Option) error {
	return run(ctx, "async.Run", main, opts)
}

func run(ctx context.Context, op string, main func(context.Context) error, opts []Option) error {
	l, err := newLoop(op, opts)
	switch {
	case err != nil:
		return err
	case ctx == nil:
		return errors.Join(errs.NilContext(op), l.Close())
	case main == nil:
		return errors.Join(errs.NilFunc(op), l.Close())
	}
	return l.runner().Run(ctx, op, main)
}

// NewLoop returns a loop that is not running yet. The caller closes it.
//
// In a simulated task or callback, NewLoop and [Run] fail and so does the simulation, which the new loop would leave. Use [Start]
// there.
func NewLoop(opts ...Option) (*Loop, error) { return newLoop("async.NewLoop", opts) }

func newLoop(op string, opts []Option) (*Loop, error) {
	if sandbox, ok := sched.Supplied[sched.Sandbox](sched.CallersLoop()); ok {
		return nil, sandbox.Escape(op, "start the loop with async.Start, which keeps it under the seed")
	}
	cfg, err := runner.Configure(opts)
	if err != nil {
		return nil, err
	}
	l, err := runner.New(cfg)
	return opaque.Wrap[Loop](l), err
}

// RunningLoop returns the loop that ctx names, whether or not that is running at the moment, or nil.
func RunningLoop(ctx context.Context) *Loop { return opaque.Wrap[Loop](runner.Of(sched.Of(ctx))) }

func (l *Loop) runner() *runner.Loop { return opaque.Open(l) }

func (l *Loop) core() *sched.Loop { return l.runner().Core() }

// Bind returns a context that is like ctx but names l, for use with Go, NewFuture and the rest from anywhere.
func (l *Loop) Bind(ctx context.Context) context.Context { return l.core().Bind(ctx) }

// RunForever drives l until Stop or Close, and then returns nil.
func (l *Loop) RunForever() error { return l.runner().RunForever() }

// RunUntilComplete drives l until w is done, and returns w's error. Other tasks stay as they are until the next run. If
// Stop comes first the error matches future.ErrPending, and if Close does, ErrClosed.
func (l *Loop) RunUntilComplete(w Waitable) error {
	return l.runner().RunUntilComplete(sched.ResultOf(w))
}

// RunOnce drives l for one turn without waiting, for a host that has a frame loop of its own.
func (l *Loop) RunOnce() error { return l.runner().RunOnce() }

// Stop makes the current run return at the end of its turn, or the next run at the end of its first. It cancels nothing.
func (l *Loop) Stop() { l.runner().Stop() }

// Close cancels every task and job, runs them to their end, closes the loops that l has started, and frees what l holds,
// whether l is running or not. A job of a [Shield] that still runs is not cancelled. Close
// returns when that is done, and cannot be cancelled; past the shutdown limit it gives up with ErrShutdownTimeout.
// Closing again returns nil.
//
// In one of l's tasks it fails with ErrRunning. In a plain callback it returns at once, l closes after the turn,
// and an ErrShutdownTimeout goes to the error handler. In one of l's jobs it fails as in a task.
//
// Close also returns at once, with nil, wherever l could not finish closing before its caller has returned: in a loop that l has
// started, in a [Call] that one of l's tasks has made, or in a loop that one of l's tasks is closing. So does the Close of a loop
// from [Start] in a plain callback or an error handler of any loop.
func (l *Loop) Close() error { return l.runner().Close() }

// IsRunning reports whether a goroutine is driving l.
func (l *Loop) IsRunning() bool { return l.runner().IsRunning() }

// IsClosed reports whether l has finished closing.
func (l *Loop) IsClosed() bool { return l.core().IsClosed() }
