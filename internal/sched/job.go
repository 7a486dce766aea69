package sched

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"sync/atomic"

	"github.com/aio/aio/internal/coro"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/loopimpl"
)

// job is a body that runs off the loop. Some live task always answers for it, which is how closing cancels it and waits
// for it: either the job is a task's whole body, or a task is suspended in Fiber.Offload.
type job struct {
	task   *Task
	caller *Fiber // nil if the job is task's body
	scope  *scope.Scope
	body   Body
	labels context.Context // for the profile of a worker, which has inherited those of whichever task started it
	pool   *pool.Pool      // nil for a goroutine of its own
	ticket pool.Ticket
	watch  list.Node[scope.Watcher]
	hold   simcap.Job     // nil on a real loop
	worker atomic.Uintptr // the goid.ID that runs it

	err    error // these two pass from the worker to the loop
	abrupt bool
}

// Pool returns the pool for l's CPU work.
func (l *Loop) Pool() *pool.Pool { return l.cfg.Pool }

func newJob() *job {
	j := new(job)
	j.ticket.Value, j.watch.Value = j, j
	return j
}

// Offload runs body on p, or on a goroutine if p is nil, and suspends f's task until that has returned. With no handle to
// make, and a job that the fiber reuses, it takes a third less time than starting a task and awaiting that.
func (f *Fiber) Offload(ctx context.Context, op string, p *pool.Pool, body Body) error {
	if p != nil && p.Closed() {
		return poolClosedError(op)
	}
	if f.job == nil {
		f.job = newJob()
	}
	j := f.job
	j.task, j.caller, j.scope, j.body, j.pool = f.task.Load(), f, f.loop.tree.Open(ctx), body, p
	if p != nil {
		j.labels = j.task.profiled(ctx)
	}
	j.admit()
	coro.Jump(f.beforeSwitch(op)) // suspend, without its frame
	f.afterSwitch()
	j.release()
	j.scope.Retire()
	err := j.err
	j.task, j.scope, j.body, j.labels, j.pool, j.hold, j.err, j.abrupt = nil, nil, nil, nil, nil, nil, nil, false
	return err
}

func (t *Task) becomeJob(body Body, o *Option) bool {
	if o.pool != nil && o.pool.Closed() {
		t.cell.refuse(poolClosedError(o.offload))
		return false
	}
	j := newJob()
	j.task, j.body, j.pool = t, body, o.pool
	t.kind, t.body = jobTask, j
	return true
}

// job returns the job that t answers for, or nil.
func (t *Task) job() *job {
	if t.kind == jobTask {
		j, _ := t.body.(*job) // nil once t has finished
		return j
	} else if f := t.fiber; f != nil && f.job != nil && f.job.task == t {
		return f.job
	}
	return nil
}

// poolClosedError matches ErrClosed without saying that the loop is closed.
type poolClosedError string

func (op poolClosedError) Error() string {
	return fmt.Sprintf("%s: the pool is closed; submit jobs before Pool.Close, or to a new pool", string(op))
}

func (poolClosedError) Is(target error) bool { return target == loopimpl.ErrClosed }

func (j *job) admit() {
	l := j.task.cell.loop
	l.census.jobs++
	if j.scope.Ended() {
		j.drop()
		return
	}
	if j.scope.Watch(&j.watch); l.sim == nil {
		j.start()
		return
	}
	p := j.pool
	if p == l.ownPool {
		p = nil // its size depends on the machine, and a schedule must not
	}
	j.hold = l.sim.AddJob(j.task, p)
	j.hold.StartWith(j.startHeld)
}

func (j *job) release() {
	j.task.cell.loop.census.jobs--
	if j.scope.Unwatch(&j.watch); j.hold != nil {
		j.reportPanic()
	}
}

func (j *job) reportPanic() {
	if j.abrupt {
		j.task.cell.loop.Report(j.err)
	}
}

func (j *job) start() {
	if j.pool == nil {
		go j.Work()
	} else {
		j.pool.Submit(&j.ticket)
	}
}

// startHeld starts a job that a simulation has held back, and that may have been cancelled since.
func (j *job) startHeld() {
	if j.scope.Err() != nil {
		j.drop()
	} else {
		j.start()
	}
}

// ScopeEnded spares a cancelled job the rest of its wait in the queue.
func (j *job) ScopeEnded() {
	if j.pool != nil && j.pool.Withdraw(&j.ticket) {
		j.drop()
	} else if j.hold != nil {
		j.hold.Renew()
	}
}

// drop completes a job that will never run.
func (j *job) drop() {
	if j.err = j.scope.Err(); j.hold != nil {
		j.hold.Finish(j.completion())
	} else if j.caller == nil {
		j.Run() // a handle is settled even while the loop is not running
	} else {
		j.task.cell.loop.soon(j.completion())
	}
}

// Work runs on the worker.
func (j *job) Work() {
	j.abrupt = true
	j.worker.Store(uintptr(goid.Get()))
	defer func() {
		j.worker.Store(0)
		if j.abrupt {
			if value := recover(); value != nil {
				j.err = &PanicError{Value: value, Stack: debug.Stack()}
			} else {
				j.err, j.abrupt = errGoexit, false // an error like any other: the goroutine was the job's own
			}
		}
		if j.hold == nil { // in a simulation the report waits for its place in the schedule
			j.reportPanic()
		}
		j.complete()
	}()
	j.err = j.Call(j.scope)
	j.abrupt = false
}

// Call implements Body. A job that is cancelled before a worker gets to it never runs.
func (j *job) Call(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if j.pool != nil {
		pprof.SetGoroutineLabels(j.labels)
	}
	if t := j.task; j.caller == nil {
		if t.cell.state.CompareAndSwap(pending, started); t.notes != nil {
			t.notes.enter(t)
			defer t.notes.leave()
		}
	}
	return j.body.Call(ctx)
}

// complete hands j back to the loop. The worker must not touch it afterwards.
func (j *job) complete() {
	switch l := j.task.cell.loop; {
	case l.phase.Load() >= sealed:
		j.reportLate()
	case j.hold != nil:
		j.hold.Finish(j.completion())
	case j.caller == nil:
		l.visitBefore(closed+1, j) // a handle is settled even while the loop is not running
	case l.impl.Post(j.completion()) != nil:
		j.reportLate()
	}
}

func (j *job) completion() loopimpl.Callback {
	if j.caller != nil {
		return (*resumption)(j.caller)
	}
	return j
}

// Run finishes a job that is a task.
func (j *job) Run() {
	if j.task.cell.loop.phase.Load() >= sealed {
		j.reportLate()
		return
	}
	j.release()
	j.task.finish(j.err, j.abrupt)
}

// reportLate reports the failure of a job that closing gave up on.
func (j *job) reportLate() {
	if j.err != nil && (!j.abrupt || j.hold != nil) && !IsCancellation(j.scope, j.err) {
		j.task.cell.loop.Report(fmt.Errorf("a job of task %s failed after its loop closed: %w", j.task.Label(), j.err))
	}
}

// inJob reports whether the calling goroutine, which is off the loop, runs one of l's jobs.
func (l *Loop) inJob(op string) (found bool) {
	self := uintptr(goid.Get())
	l.VisitAndWait(op, func() {
		for t := range l.tasks.All() {
			found = found || t.job() != nil && t.job().worker.Load() == self
		}
	})
	return found
}
