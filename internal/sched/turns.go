package sched

import (
	"time"

	"github.com/aio/aio/internal/goid"
)

// The functions in this file are for the loop's driver.

// goal is what the driver runs turns for.
type goal struct {
	set    bool
	result *Result // nil if only a request ends the run
}

// Driving is the state of a goroutine from before it began to drive a loop.
type Driving struct {
	outer  *Fiber
	streak int
}

// EnterDriver makes what the calling goroutine runs count as l's callbacks, until LeaveDriver.
func (l *Loop) EnterDriver() Driving {
	d := Driving{outer: goroutines.Swap(goid.Get(), &l.callbacks.fiber)}
	if f := d.outer; f != nil {
		// The caller is a task or a callback of another loop. A spent budget keeps Begin off its fast path there.
		d.streak = f.streak
		f.streak = awaitBudget
		f.drivesAnother = true
	}
	return d
}

// LeaveDriver undoes EnterDriver. It does not touch the loop, which may have a new owner by then.
func (d Driving) LeaveDriver() {
	goroutines.Swap(goid.Get(), d.outer)
	if f := d.outer; f != nil {
		f.streak = d.streak
		f.drivesAnother = false
	}
}

// SetGoal says that the driver will run turns until r, which may be nil, is done or a request comes. That lets a fiber
// start the next turn itself. ClearGoal undoes it.
func (l *Loop) SetGoal(r *Result) { l.goal = goal{set: true, result: r} }

// ClearGoal makes every turn return to the driver.
func (l *Loop) ClearGoal() { l.goal = goal{} }

// wantsAnotherTurn reports whether the driver would do nothing but start another turn.
func (l *Loop) wantsAnotherTurn() bool {
	return l.goal.set && !l.owner.Interrupted() && (l.goal.result == nil || l.goal.result.state.Load() <= claimed)
}

// RunTurn runs one turn of the underlying loop.
func (l *Loop) RunTurn(wait bool) error {
	if hooks := l.hooks; hooks != nil {
		if err := hooks.BeforeTurn(); err != nil {
			return err
		}
	}
	l.counts.Turns++
	err := l.cfg.Impl.RunOnce(wait)
	if l.direct == nil || l.direct.Ready() == 0 {
		l.EndStep() // The next turn may wait, and that is no stall.
	}
	return err
}

// EndStep says that no task or callback is running, so that the watchdog blames none for the time that follows.
func (l *Loop) EndStep() {
	if l.current.Load() != nil {
		l.current.Store(nil)
	}
	if l.direct != nil {
		l.direct.ForgetReading()
	}
	l.watchdog.Rest()
}

// BusySince returns the time from which a loop that was idle counts as busy. It reuses this turn's reading of the clock if it can.
func (l *Loop) BusySince() time.Duration {
	if l.direct != nil {
		return l.direct.Reading()
	}
	return l.Elapsed()
}

// Current returns the fiber whose step may be running, or nil. Any goroutine may call it.
func (l *Loop) Current() *Fiber { return l.current.Load() }
