package sched

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/loopimpl"
)

// job is the body of a task that runs off the loop. It is a task in every other way: closing cancels it and waits for
// it, and reports list it.
type job struct {
	task   *Task
	body   Body
	pool   *pool.Pool // nil for a goroutine of its own
	ticket pool.Ticket
	watch  list.Node[scope.Watcher]
	hold   simcap.Job // nil on a real loop

	worker atomic.Uintptr // the goid.ID that runs it
	joined bool

	err    error // these two pass from the worker to the loop
	abrupt bool
}

// Pool returns the pool for l's CPU work.
func (l *Loop) Pool() *pool.Pool { return l.cfg.Pool }

func (t *Task) becomeJob(body Body, o *Option) bool {
	if o.pool != nil && o.pool.Closed() {
		t.cell.refuse(poolClosedError(o.offload))
		return false
	}
	j := &job{task: t, body: body, pool: o.pool, joined: o.joined}
	j.ticket.Value, j.watch.Value = j, j
	t.kind, t.body = jobTask, j
	return true
}

// poolClosedError matches ErrClosed without saying that the loop is closed.
type poolClosedError string

func (op poolClosedError) Error() string {
	return fmt.Sprintf("%s: the pool is closed; submit jobs before Pool.Close, or to a new pool", string(op))
}

func (poolClosedError) Is(target error) bool { return errors.Is(loopimpl.ErrClosed, target) }

// Call implements Body. A job that is cancelled before a worker gets to it never runs.
func (j *job) Call(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j.task.cell.state.CompareAndSwap(pending, started)
	if n := j.task.notes; n != nil {
		n.enter(j.task)
		defer n.leave()
	}
	return j.body.Call(ctx)
}

func (j *job) admit() {
	l, s := j.task.cell.loop, j.task.scope
	l.census.jobs++
	if s.Ended() {
		j.err = s.Err()
		l.soon(j)
		return
	}
	s.Watch(&j.watch)
	if l.sim != nil {
		j.hold = l.sim.AddJob(j.task)
		j.hold.StartWith(j.start)
	} else {
		j.start()
	}
}

func (j *job) start() {
	if j.pool == nil {
		go j.Work()
	} else {
		j.pool.Submit(&j.ticket)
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
				j.err = j.task.cell.loop.recovered(value)
			} else {
				j.err, j.abrupt = errGoexit, false // an error like any other: the goroutine was the job's own
			}
		}
		j.complete()
	}()
	j.err = j.Call(j.task.scope)
	j.abrupt = false
}

func (j *job) complete() {
	l := j.task.cell.loop
	if j.hold != nil && l.phase.Load() < sealed {
		j.hold.Finish(j)
	} else if l.Held() {
		l.soon(j)
	} else {
		l.visitBefore(closed+1, j)
	}
}

// ScopeEnded spares a cancelled job the rest of its wait in the queue.
func (j *job) ScopeEnded() {
	if j.pool != nil && j.pool.Withdraw(&j.ticket) {
		j.err = j.task.scope.Err()
		j.complete()
	} else if j.hold != nil {
		j.hold.Renew()
	}
}

// Run finishes the job, on the loop.
func (j *job) Run() {
	t := j.task
	l := t.cell.loop
	if l.phase.Load() >= sealed { // the loop gave up on it
		if j.err != nil && !j.abrupt && !IsCancellation(t.scope, j.err) {
			l.Report(fmt.Errorf("job %s failed after its loop closed: %w", t.Label(), j.err))
		}
		return
	}
	l.census.jobs--
	t.scope.Unwatch(&j.watch)
	t.finish(j.err, j.abrupt)
}

// inJob reports whether the calling goroutine, which is off the loop, runs one of l's jobs.
func (l *Loop) inJob(op string) (found bool) {
	self := uintptr(goid.Get())
	l.VisitAndWait(op, func() {
		for t := range l.tasks.All() {
			found = found || t.kind == jobTask && t.body.(*job).worker.Load() == self
		}
	})
	return found
}
