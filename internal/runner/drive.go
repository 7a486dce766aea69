package runner

import (
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// drive calls run as the loop's driver, and then closes the loop if that is called for. It reports whether it did, and
// returns run's error, or why the caller may not drive the loop.
func (l *Loop) drive(op string, caller thread, run func() error) (closed bool, err error) {
	if err := l.acquire(op, caller); err != nil {
		return false, err
	}
	defer l.core.EnterDriver().LeaveDriver()
	returned := false
	defer func() {
		if !returned {
			l.shutdown.byGoexit = true
			l.core.Owner().RequestClose()
		}
		closed = !l.release()
		if closed {
			l.closeAsDriver()
		}
	}()
	err = run()
	returned = true
	return false, err
}

func (l *Loop) acquire(op string, caller thread) error {
	return l.core.Owner().Acquire(sched.CallersOwner(), func() error {
		switch {
		case l.core.IsClosed():
			return errs.Closed(op)
		case l.core.Owner().Driven():
			return errs.Misuse(op, errs.ErrRunning, "one goroutine drives a loop at a time; in a task, await the handle instead")
		}
		if err := l.thread.checkSuccessor(op, caller, l.core.Counts().Fibers > 0); err != nil {
			return err
		}
		l.thread = caller
		return nil
	})
}

// release leaves the loop without a driver and reports true, unless the driver has been asked to close it.
func (l *Loop) release() bool {
	o := l.core.Owner()
	if l.thread.Locked && !o.CloseRequested() {
		// The lock may be gone by the next run, as after a callback from C, and then they could never be stopped.
		l.core.StopSpareFibers()
	}
	l.core.EndStep()
	return o.Release(func() bool {
		if o.CloseRequested() {
			return false
		}
		l.awaited = nil
		return true
	})
}

// closeAsDriver closes the loop and releases it, even if tasks and callbacks call runtime.Goexit meanwhile.
func (l *Loop) closeAsDriver() {
	finished := false
	defer func() {
		if finished {
			return
		}
		if fault := recover(); fault != nil {
			panic(fault) // It comes from the underlying loop, and another try would only repeat it.
		}
		l.shutdown.byGoexit = true
		l.closeAsDriver()
	}()
	l.shutDown()
	finished = true
}
