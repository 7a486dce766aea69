package sched

import (
	"context"
	"errors"
	"fmt"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// The bits of Loop.request.
const (
	stopRequest uint32 = 1 << iota
	closeRequest
)

// IsRunning reports whether a goroutine is driving l.
func (l *Loop) IsRunning() bool { return l.driven.Load() }

// Stop makes the current run return after this turn, or else the next run after its first.
func (l *Loop) Stop() {
	l.request.Or(stopRequest)
	l.wake()
}

// Run runs main as a task of l, and then closes l.
func (l *Loop) Run(ctx context.Context, op string, main func(context.Context) error) error {
	t := new(Task)
	t.Start(l.Bind(ctx), op, Proc(main), Origin(main), &Option{name: "main"})
	var runErr error
	// The only run of a new loop has no thread lock to compare, and reading that takes a walk of the stack.
	if err := l.driveAs(goid.Header{}, op, func() {
		defer l.request.Or(closeRequest)
		l.awaited = &t.cell
		runErr = l.runUntil(op, &t.cell)
	}); err != nil {
		return err
	}
	err := t.cell.Err()
	switch {
	case runErr == nil:
	case errors.Is(runErr, ErrPending): // stopped or closed: closing has ended main
		runErr = nil
	case t.cell.Cancelled() || same(err, loopimpl.ErrClosed):
		err = nil // only the echo of runErr
	}
	return Join(runErr, err, l.closeErr)
}

// RunForever runs turns until Stop or Close.
func (l *Loop) RunForever() error {
	const op = "async.Loop.RunForever"
	var runErr error
	err := l.drive(op, func() {
		runErr = l.runUntil(op, nil)
		l.stopSpareFibers()
	})
	return Join(err, runErr)
}

// RunUntilComplete runs turns until c is done, and returns its error.
func (l *Loop) RunUntilComplete(c *Cell) error {
	const op = "async.Loop.RunUntilComplete"
	if c == nil {
		return NilHandle(op, 0)
	}
	if c.loop != l {
		place := &list.Node[func()]{Value: func() { go l.wake() }} // a listener holds a lock that a visit may need
		c.listen(place)
		defer c.unlisten(place)
	}
	var runErr error
	if err := l.drive(op, func() {
		l.awaited = c
		if runErr = l.runUntil(op, c); runErr == nil {
			c.markRead() // once the run has ended, another goroutine may close the loop
		}
		l.stopSpareFibers()
	}); err != nil {
		return err
	}
	switch {
	case runErr == nil:
		return c.Err()
	case !l.IsClosed() || l.awaited != c: // this run did not close it
		return runErr
	case !errors.Is(runErr, ErrPending):
		if c.Failed() {
			return Join(runErr, c.Err())
		}
		return runErr
	case c.IsDone() && !c.Cancelled():
		return c.Err()
	}
	return Join(Closed(op), c.Err())
}

// RunOnce runs one turn without waiting.
func (l *Loop) RunOnce() error {
	var runErr error
	err := l.drive("async.Loop.RunOnce", func() { runErr = l.turn(false) })
	return Join(err, runErr)
}

// drive calls run as the loop's driver, and then closes the loop if that is called for.
func (l *Loop) drive(op string, run func()) error { return l.driveAs(goid.ReadHeader(), op, run) }

func (l *Loop) driveAs(thread goid.Header, op string, run func()) error {
	host, _ := caller()
	if err := l.takeWheel(thread, op); err != nil {
		return err
	}
	if host != nil {
		streak := host.streak
		host.driving, host.streak = true, budget // a spent budget keeps Begin off its fast path
		defer func() { host.driving, host.streak = false, streak }()
	}
	returned := false
	defer func() { l.leaveWheel(!returned) }()
	run()
	returned = true
	return nil
}

func (l *Loop) takeWheel(thread goid.Header, op string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.IsClosed():
		return Closed(op)
	case l.driven.Load():
		return Misuse(op, ErrRunning, "one goroutine drives a loop at a time; in a task, await the handle instead")
	case l.thread.Locked && thread.Number != l.thread.Number:
		return Misuse(op, ErrOffLoop, "a thread-locked goroutine has driven this loop, so drive and close it there")
	case l.thread.Locked != thread.Locked && l.fibers > 0:
		return Misuse(op, errThreadLock, "drive and close it in the same state as before")
	}
	l.thread = thread
	l.driven.Store(true)
	l.holder.Store(uintptr(goid.Get()))
	l.enterProcess()
	return nil
}

var errThreadLock = fmt.Errorf("%w: its tasks began under another runtime.LockOSThread state", ErrOffLoop)

// leaveWheel ends a run. It closes the loop first if that has been asked for, or if the driver is unwinding, as it does
// after a runtime.Goexit in a task.
func (l *Loop) leaveWheel(unwinding bool) {
	if unwinding {
		l.shutdown.byGoexit = true
		l.request.Or(closeRequest)
	}
	if l.leaveUnlessAskedToClose() {
		return
	}
	defer func() {
		if l.IsClosed() {
			l.leaveUnlessAskedToClose()
			close(l.done)
		} else if fault := recover(); fault != nil {
			panic(fault) // of the underlying loop, which another try would only repeat
		} else {
			l.leaveWheel(true) // another task has called runtime.Goexit
		}
	}()
	l.shutDown()
}

func (l *Loop) leaveUnlessAskedToClose() (left bool) {
	l.withEmptyInbox(func() {
		if left = l.IsClosed() || l.request.Load()&closeRequest == 0; left {
			l.request.And(^stopRequest)
			if !l.IsClosed() {
				l.awaited = nil
			}
			l.current.Store(nil)
			l.leaveProcess()
			l.holder.Store(0)
			l.driven.Store(false)
		}
	})
	return left
}

// goal is what the driver is running turns for.
type goal struct {
	cell       *Cell
	quietTurns bool // nothing has to happen between turns, so a fiber may start the next
}

// wantsAnotherTurn reports whether the driver would do nothing but start another turn.
func (l *Loop) wantsAnotherTurn() bool {
	return l.goal.quietTurns && l.request.Load() == 0 && (l.goal.cell == nil || l.goal.cell.state.Load() <= claimed)
}

// runUntil runs turns until c, which may be nil, is done. A request that comes first gives an ErrPending.
func (l *Loop) runUntil(op string, c *Cell) error {
	l.goal = goal{cell: c, quietTurns: l.sim == nil && l.cfg.Observer == nil}
	defer func() { l.goal = goal{} }()
	for c == nil || !c.IsDone() {
		err := l.turn(l.request.Load() == 0)
		if err != nil && errors.Is(err, loopimpl.ErrDeadlock) && (c == nil || !c.IsDone()) {
			err = l.lastChance(op, c, err)
		}
		if err != nil {
			return err
		}
		if l.request.Load() != 0 {
			if c == nil || c.IsDone() {
				return nil
			}
			return Misuse(op, ErrPending, "the loop was stopped first, so run it again to go on")
		}
	}
	return nil
}

// turn runs one turn of the underlying loop.
func (l *Loop) turn(wait bool) error {
	if l.sim != nil {
		l.tree.Poll()
	}
	if l.cfg.Observer != nil {
		if err := l.cfg.Observer.BeforeTurn(); err != nil {
			return err
		}
	}
	l.census.turns++
	err := l.impl.RunOnce(wait)
	if (l.direct == nil || l.sim != nil || l.direct.Ready() == 0) && l.current.Load() != nil {
		l.current.Store(nil) // the next turn may wait, and that is no stall
	}
	return err
}

// lastChance handles a simulation that has nothing left to do. It returns nil if something came from outside.
func (l *Loop) lastChance(op string, c *Cell, deadlock error) error {
	if l.sim == nil {
		return l.describeStuck(op, deadlock, "")
	}
	var hope string
	switch {
	case c == nil:
		l.sim.WaitOutside(turn.Never)
		return nil
	case l.census.outside > 0 || c.loop != l:
		hope = "a Recv, a Send or a wait for another loop"
	case l.tree.AwaitsRealDeadline():
		hope = "the deadline of a standard context, which is on the real clock (use async.Timeout)"
	default:
		return l.describeStuck(op, deadlock, "no task can run and no timer is set")
	}
	if l.sim.WaitOutside(simcap.Patience) {
		return nil
	}
	return l.describeStuck(op, deadlock, fmt.Sprintf("no task can run, after %v of real time for %s", simcap.Patience, hope))
}
